"""Paired comparisons of learners that allow for overlapping training sets."""

from __future__ import annotations

import itertools

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.instance import ResampleInstance
from cvwrapr_py.splits.schemes import find_scheme


def overlap(instance: ResampleInstance) -> float:
    """Test rows for each training row. Refuses the schemes that the correction was not made for."""
    method, why_not = "given splits", "nothing is known of how the splits were drawn"
    if instance.desc is not None:
        method, share = instance.desc.method, float(np.mean([len(split.test) for split in instance.splits]))
        if not instance.desc.scheme.no_interval:  # with extreme sizes, a scheme amounts to another
            method = "Holdout" if len(instance.splits) < 2 else "LOO" if share < 2 else method
        if not (reason := find_scheme(method).no_interval):
            return share / (instance.size - share)
        why_not = reason
    raise InputError(
        f"pairwise does not hold for {method}: {why_not}. "
        "Use CV, RepCV or Subsample, with several splits and several rows in each test set."
    )


def corrected_test(differences: Floats, ratio: float, level: float) -> tuple[float, ...]:
    """The mean, its interval and the two-sided p-value.

    Nadeau and Bengio (2003): the mean of J differences has about the variance (1 / J + test / train) s^2.
    """
    from scipy.special import stdtr, stdtrit

    count = len(differences)
    if count < 2:
        return (np.nan,) * 4
    mean, error = differences.mean(), np.sqrt((1 / count + ratio) * differences.var(ddof=1))
    margin = stdtrit(count - 1, (1 + level) / 2) * error
    p = 2 * stdtr(count - 1, -abs(mean) / error) if error else float(mean == 0)
    return mean, mean - margin, mean + margin, p


def holm(p: Floats) -> Floats:
    """NaN is no test, and does not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def compare_all(scores: dict[str, Floats], ratio: float, level: float) -> pd.DataFrame:
    """Each pair, on the splits where both have a score."""
    pairs, rows = list(itertools.combinations(scores, 2)), []
    for first, second in pairs:
        # Learners that are the same but for rounding must not be told apart by it.
        same = np.isclose(scores[first], scores[second], rtol=1e-10, atol=0)
        differences = np.where(same, 0, scores[first] - scores[second])
        rows.append(corrected_test(differences[~np.isnan(differences)], ratio, level))
    index = pd.MultiIndex.from_tuples(pairs, names=["first", "second"])
    table = pd.DataFrame(rows, index, ["difference", "lower", "upper", "p_value"])
    return table.assign(p_value=holm(table["p_value"].to_numpy()), p_unadjusted=table["p_value"])
