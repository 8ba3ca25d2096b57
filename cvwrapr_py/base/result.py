"""The base of everything that users get back."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from typing import ClassVar

from cvwrapr_py.base.arrays import Frozen
from cvwrapr_py.base.printing import Printout
from cvwrapr_py.base.storage import LeftOutError


class Result(Frozen):
    """A result is a `@dataclass(frozen=True, eq=False, repr=False)` whose declared fields are all that it holds.

    `write_rds` stores those fields by name, and storage.py says how to trim or rename one. They hold
    numbers, text, arrays, frames, containers of those, and other dataclasses or NamedTuples of this package.
    A subclass writes `_printout` and `to_frame`.
    """

    digits: ClassVar[int] = 4  # what R prints this kind of result with

    def _printout(self, digits: int) -> Printout | Sequence[str | Printout]:
        """One table, or lines of text and tables in their order."""
        raise NotImplementedError

    def _parts(self, digits: int | None) -> Sequence[str | Printout]:
        printout = self._printout(self.digits if digits is None else digits)
        return [printout] if isinstance(printout, Printout | str) else printout

    def format(self, digits: int | None = None) -> str:
        """The text of R's `print(result, digits = digits)`.

        Parameters
        ----------
        digits : int, optional
            The significant digits to show. The default is R's for this kind of result.
        """
        return "\n".join(part if isinstance(part, str) else part.text() for part in self._parts(digits))

    def __repr__(self) -> str:
        try:
            return self.format()
        except LeftOutError as error:
            return f"<A {type(self).__name__} that cannot be printed in full. {error}>"

    def _repr_html_(self) -> str:
        try:
            parts = self._parts(None)
        except LeftOutError:
            return f"<pre>{escape(repr(self))}</pre>"
        if all(isinstance(part, str) for part in parts):
            return f"<pre>{escape(self.format())}</pre>"
        return "".join(f"<pre>{escape(part)}</pre>" if isinstance(part, str) else part.html() for part in parts if part)
