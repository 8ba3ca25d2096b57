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

TRIMMED = "it had been removed from the object that R saved"


class LeftOutError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` and `getattr` with a default can ask a `LeftOut` anything."""


@dataclass(frozen=True, repr=False, eq=False)
class LeftOut:
    """Stands for what a file does not hold, and names it when it is used.

    `place` is the field that held it, `name` its own name, and `text` how it prints.
    """

    place: str
    name: str
    text: str
    reason: str = "a file holds no code and no other library's objects. Pass it again, or make the result anew"

    @classmethod
    def trimmed(cls, field: str) -> Any:
        """For a field of one of R's objects."""
        return cls(field, field, f"<{field} is not in the file>", TRIMMED)

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        what = self.place if self.name == self.place else f"{self.place} ({self.name})"
        raise LeftOutError(f"This needs {what}, which was left out of the file: {self.reason}.")

    __call__ = __getitem__ = __iter__ = __array__ = __float__ = __int__ = __index__ = __round__ = __neg__ = refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = refuse
    __lt__ = __le__ = __gt__ = __ge__ = refuse

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float):
            self.refuse()
        return isinstance(other, LeftOut) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.name)

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__name__":
            return self.name
        if attribute.startswith("_") or not vars(self):  # the protocols of pickle, NumPy and IPython
            raise AttributeError(attribute)
        self.refuse()

    def __repr__(self) -> str:
        return self.text
