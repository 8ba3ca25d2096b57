"""A table that prints as R prints a matrix or a data frame."""

from __future__ import annotations

from cvwrapr_py.base.printing import format_numbers, table
from cvwrapr_py.regression.layout import AnovaTable


class NumberTable(AnovaTable):
    """A DataFrame that prints R's seven digits in each column, where pandas would print six decimals.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.NumberTable({"estimate": [1.5e-9, 2e-9]}, ["a", "b"])
      estimate
    a  1.5e-09
    b  2.0e-09
    """

    @property
    def digits(self) -> int:  # type: ignore[override]
        return 7

    def _printout(self, digits: int) -> list[str]:
        columns = []
        for name, column in self.items():
            values = column.tolist()
            is_number = column.dtype.kind in "fi"
            cells = format_numbers(values, digits, "NA") if is_number else list(map(str, values))
            columns.append((str(name), cells))
        return [table(list(map(str, self.index)), columns)]
