"""Why two cross-validation curves differ, where their fits do not account for it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cvwrapr_py.comparison.differences import fold_numbers
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.cv.provenance import Provenance
from cvwrapr_py.families.distributions import mean_bounds, to_response
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import make_foldid

REMOVED = "a lambda whose cvsd is undefined"
OF_PREDICTIONS = _NO_TYPE, OFFSET = "glmnet given no type", "Cox with an offset"
_SAMPLERS = {"Rounding": 403, "Rejection": 10403}


class Curves(NamedTuple):
    """The fields of both sides. `maker` is "cvwrapr", "cv.glmnet" or "", and `noise` what the fits account for."""

    ours: dict[str, Any]
    theirs: dict[str, Any]
    made: Provenance
    family: Any
    maker: str
    call: str
    noise: float

    def ratio(self, name: str) -> Any:
        """R's values over ours, at the lambdas where both are finite and not 0."""
        a, b = (np.ravel(side.get(name, [])) for side in (self.ours, self.theirs))
        a, b = a[: len(b)], b[: len(a)]
        usable = np.isfinite(a) & np.isfinite(b) & (a != 0)
        return b[usable] / a[usable]

    def moved(self, name: str) -> bool:
        """Whether most of a curve differs, and by more than the fits account for."""
        ratio = self.ratio(name)
        return bool(len(ratio)) and np.median(np.abs(ratio - 1)) > self.noise

    def prediction_gaps(self) -> Any:
        """As shares of the largest prediction. Empty unless both sides kept them."""
        a, b = (np.asarray(side.get("fit_preval", [])) for side in (self.ours, self.theirs))
        with np.errstate(all="ignore"):
            return np.abs(a - b) / np.abs(a).max() if a.shape == b.shape and a.size else np.empty(0)


def _drawn(made: Provenance, kind: str) -> Any:
    rng = RNG(0)
    rng.state = np.r_[_SAMPLERS[kind], made.state[1:]]
    return fold_numbers(make_foldid(made.rows, made.folds, rng=rng))


def redrawn_folds(made: Provenance | None) -> dict[str, Any]:
    """The field of a result that drew its folds and did not keep them."""
    if made is None or made.state is None:
        return {}
    return {"foldid": _drawn(made, next(kind for kind, code in _SAMPLERS.items() if code == made.state[0]))}


def other_folds(ours: Any, theirs: Any, made: Provenance | None) -> Cause | None:
    if ours is None or theirs is None or np.array_equal(ours, theirs):
        return None
    if len(ours) != len(theirs):
        return Cause("other data", f"There are {len(ours)} rows here and {len(theirs)} in R.")
    if made is not None and made.state is not None:
        if np.array_equal(_drawn(made, "Rounding"), theirs):
            explanation = (
                "It draws exactly R's folds from our random state. Use set_seed(seed, sample_kind='Rounding')."
            )
            return Cause("R's sampler before 3.6", explanation)
        if np.array_equal(_drawn(made, "Rejection"), theirs):
            explanation = "We drew the folds with it, and R with its current one. Leave out sample_kind='Rounding'."
            return Cause("R's sampler before 3.6", explanation)
    counts = f"There are {ours.max()} here and {theirs.max()} in R. " if ours.max() != theirs.max() else ""
    return Cause("other folds", f"{counts}Use the same seed and the same draws before the call, or pass R's foldid.")


def other_measure(ours: str, theirs: str, maker: str) -> Cause:
    found = f"It is {ours} here and {theirs} in R."
    if maker == "cvwrapr" and theirs == "Mean-squared Error" and ours.endswith("Deviance"):
        reason = "R's kfoldcv scores as gaussian unless it is given the family itself, so it took another measure."
        return Cause("family only in train_params", f"{found} {reason}", on_purpose=True)
    return Cause("another measure", f"{found} Check type_measure.")


def _link_scale(c: Curves) -> bool:
    kept, family = c.theirs.get("fit_preval"), c.family
    if c.maker != "cvwrapr" or kept is None or family in (None, "gaussian", "mgaussian"):
        return False
    if np.shape(ours := c.ours.get("fit_preval", ())) == np.shape(kept):
        return not np.allclose(kept, ours, 1e-2) and np.allclose(to_response(family, kept), ours, 1e-2)
    low, high = mean_bounds(family)
    return bool(np.nanmin(kept) < low or np.nanmax(kept) > high)


def _cox_scale(c: Curves) -> Cause | None:
    ratio, events = c.ratio("cvm"), c.made.cox_scale == "events"
    expected = c.made.events if events else 1 / c.made.events
    # With weights, each fold's own mean weight moves the ratio a little.
    if not len(ratio) or np.abs(ratio / expected - 1).max() > min(0.05, abs(expected - 1) / 3):
        return None
    other, who = ("rows", "glmnet 4.1-10 and 5.0 do") if events else ("events", "cvwrapr and glmnet 4.1-6 do")
    return Cause(
        "the Cox scale of another glmnet version",
        f"R's cvm is {np.median(ratio):.4g} times ours, as from dividing the deviance by {other}, which {who}. "
        f"Pass cox_scale={other!r}.",
    )


def _deliberate(c: Curves) -> Iterator[tuple[str, str]]:
    """The rows of "Where we differ on purpose" that a curve can show."""
    made, name, moved = c.made, c.ours["name"], c.moved("cvm")
    ours, theirs = c.ours["cvm"], np.ravel(c.theirs.get("cvm", []))
    cox_deviance, wrapped = name == "Partial Likelihood Deviance", c.maker != "cv.glmnet"
    if _link_scale(c):
        yield _NO_TYPE, "R scored the link scale. In R, pass predict_params = list(type = 'response')."
        return
    if name == "Poisson Deviance" and "zero counts" in made.traits and wrapped and moved:
        yield "Poisson deviance with zero counts", "cvwrapr drops those rows. Their loss is 2 mu, as in cv.glmnet."
    if (
        made.family == "GLM"
        and "labels or counts" in made.traits
        and wrapped
        and (moved or np.isnan(theirs).any() or not len(theirs))
    ):
        yield "binomial() with a factor or two-column y", "cvwrapr misreads y. In R, give y as 0 and 1."
    if ours.shape == theirs.shape:
        if (np.isinf(ours) & np.isfinite(theirs)).any():
            yield "an infinite loss", "R drops the row, so that its lambda can win. Here cvm is infinite there."
        if cox_deviance and (np.isfinite(ours) & ~np.isfinite(theirs)).any():
            yield "Cox deviance with extreme risks or zero weights", "Cancellation gives NaN or -Inf in R."
    removed = len(theirs) < len(ours) or (ours.shape == theirs.shape and np.isnan(theirs).any())
    if removed and np.isnan(c.ours["cvsd"]).any():
        yield REMOVED, "R removes it, which shifts its index. Here it keeps its position."
    if made.unscored and cox_deviance and made.cox_scale == "events" and moved:
        yield "a Cox fold with no events", f"There are {made.unscored}. R loses their deviance, and here it counts."
    elif made.unscored and not moved:
        expected = np.sqrt((made.folds - made.unscored - 1) / (made.folds - 1))
        if len(ratio := c.ratio("cvsd")) and np.allclose(ratio, expected, max(c.noise, 1e-6)):
            reason = (
                f"R skips {made.unscored} of {made.folds} folds but counts them, so its cvsd is {expected:.4g} of ours."
            )
            yield "a fold with no score", reason
    if name == "C-index" and "strata" in made.traits and moved:
        yield "C-index with strata", "R ignores the strata. Here only pairs within a stratum count."
    if made.family == "cox" and "offset" in made.traits and c.maker != "cvwrapr":
        a, b = c.ours.get("fit_preval"), c.theirs.get("fit_preval")
        shift = (
            np.subtract(a, b) if a is not None and b is not None and np.shape(a) == np.shape(b) else np.zeros((1, 1))
        )
        shifted = np.abs(shift).max() > 1e-3 and np.ptp(shift, axis=-1).max() < 0.05 * np.abs(shift).max()
        if shifted or (name == "C-index" and moved):
            yield OFFSET, "cv.glmnet leaves it out of the C-index and of fit.preval."


def scoring_causes(c: Curves) -> Iterator[Cause]:
    """For the same folds and measure, as far as is known."""
    yield from (Cause(*found, on_purpose=True) for found in _deliberate(c))
    if c.ours["name"] == "Partial Likelihood Deviance" and (cause := _cox_scale(c)):
        yield cause
    regrouped = c.maker == "cv.glmnet" and c.made.grouped == ("grouped = F" in c.call)
    if regrouped and c.moved("cvsd") and c.made.rows >= 3 * c.made.folds:  # below that, both sides ungroup
        yield Cause("other arguments", f"grouped is {c.made.grouped} here, and not in R's call.")
