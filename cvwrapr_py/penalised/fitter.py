"""Fits glmnet to any rows of one Dataset. A single fit and every fold go through here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.penalised.arguments import column_mask
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.paths import PathFinder

if TYPE_CHECKING:
    from cvwrapr_py.penalised.formulas import FormulaDesign


@dataclass(eq=False)
class Fitter(PathFinder):
    """`exclude(rows)` runs a user's filter on one fit's own rows. The fields after it say what x's columns mean."""

    call: str
    exclude: Callable[[Ints], Any] | None = None
    coding: Coding | None = None
    design: FormulaDesign | None = None
    marks: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._weighted = bool(np.ptp(self.data.given_weights))

    def __call__(self, rows: Ints) -> GlmnetFit:
        data, options = self.data, self.options
        if self.exclude is not None:
            options = replace(options, excluded=column_mask(self.exclude(rows), data))
        path, relaxed = self.paths(rows, options)
        fit = GlmnetFit(
            path=path,
            family=data.family,
            options=options,
            nvars=data.x.shape[1],
            x_names=data.x_names,
            labels=data.labels,
            nobs=len(rows),
            weighted=self._weighted,
            offset=data.offset is not None,
            call=self.call,
            solver=self.solver,
            coding=self.coding,
            design=self.design,
            marks=self.marks,
        )
        return fit.with_paths(path, relaxed) if relaxed else fit

    def whole(self) -> GlmnetFit:
        return self(self.all_rows())
