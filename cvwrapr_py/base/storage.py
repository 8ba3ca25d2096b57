"""What a class can say about how `write_rds` stores it. Most classes need say nothing.

Any dataclass or NamedTuple of this package is stored under its class name, as its declared fields by their names.
It is rebuilt from them without a call of `__init__` or `__post_init__`. A class may add these members:

| Member | Use |
|---|---|
| `_dispensable = ("cost",)` | A function or a foreign object, at any depth in these fields, becomes a `LeftOut`. |
| `_storing_advice = "Pass ..."` | Anywhere else it is refused, and this says how to make the result without it. |
| `def _stored(self) -> dict` | The fields to store, if not the declared ones: to trim them, or for a plain class. |
| `_restored(cls, fields) -> Self` | A class method that undoes `_stored`, if its fields are not the declared ones. |
| `_former_names = {"old": "new"}` | The names under which released versions stored the class or its fields. |
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from cvwrapr_py.errors import InputError


class LeftOutError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` and `getattr` with a default can ask a `LeftOut` anything."""


@dataclass(frozen=True, repr=False)
class LeftOut:
    """Stands for what a file does not hold, and names it when it is used.

    `place` is the field that held it, `name` its own name, and `text` how it printed.
    """

    place: str
    name: str
    text: str

    def refuse(self) -> NoReturn:
        raise LeftOutError(
            f"This needs {self.place} ({self.name}), which was left out when the result was stored, since a file holds "
            "no code and no other library's objects. Pass it again, or make the result anew."
        )

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.refuse()

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__name__":
            return self.name
        if attribute.startswith("_") or not vars(self):  # the protocols of pickle, NumPy and IPython
            raise AttributeError(attribute)
        self.refuse()

    def __repr__(self) -> str:
        return self.text
