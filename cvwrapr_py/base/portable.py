"""Results keep users' measures and transformations, and must pickle even if one is a lambda."""

from __future__ import annotations

import pickle
from typing import Any


class Portable:
    """Base of a dataclass that holds a user's function."""

    def __getstate__(self) -> Any:
        import cloudpickle

        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: Any) -> None:
        vars(self).update(pickle.loads(state))
