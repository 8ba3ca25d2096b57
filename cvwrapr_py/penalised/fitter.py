"""Fits glmnet to any rows of one Dataset. A single fit and every fold go through here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cvwrapr_py.base.arrays import Ints
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.elnet.options import Control
from cvwrapr_py.errors import FitWarning, warn
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.penalised.arguments import column_mask
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.paths import PathFinder

if TYPE_CHECKING:
    from cvwrapr_py.penalised.formulas import FormulaDesign

_COARSE = 1e-4  # a tolerance above this share of the null deviance left errors of 5% to 17% in the coefficients


def _check_tolerance(control: Control, null: float) -> None:
    """R's tolerances for a family object are absolute, so a y in small units passes them at once."""
    if control.thresh > _COARSE * null and control.thresh >= Control().thresh:
        warn(
            FitWarning(
                "The deviance of y is so small in these units that the fit stops well short of the optimum, as it "
                "does in R. Rescale y, or pass control={'thresh': 1e-16, 'epsnr': 1e-14}."
            )
        )


@dataclass(eq=False)
class Fitter(PathFinder):
    """`exclude(rows)` runs a user's filter on one fit's own rows. The fields after it say what x's columns mean."""

    solver: ClassVar[str] = "glmnet"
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
        if isinstance(data.family, Family) and self.solver == "glmnet":
            _check_tolerance(options.control, path.nulldev / data.weights[rows].sum())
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
