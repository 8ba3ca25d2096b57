"""The concordance of risks with survival times, with its standard error."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.printing import figure, format_numbers, named_vector, table
from cvwrapr_py.base.result import Result
from cvwrapr_py.survival.concordance import partners
from cvwrapr_py.survival.surv import Surv

_PAIRS = ("concordant", "discordant", "tied.x", "tied.y", "tied.xy")


def _tied_pairs(keys: list[Floats], weights: Floats, strata: Ints, count: int) -> Floats:
    """For each stratum, the weight of the pairs of rows that agree in all the keys."""
    groups = strata
    for key in keys:
        codes, distinct = pd.factorize(key)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    return np.bincount(strata, weights * (np.bincount(groups, weights)[groups] - weights) / 2, count).astype(float)


@dataclass(frozen=True, eq=False, repr=False)
class Concordance(Result):
    """Harrell's C, from `concordance`.

    Attributes
    ----------
    concordance : float
        The share of comparable pairs that the predictions put in the right order. A tie counts half.
    var, se : float
        Its variance and standard error, by the infinitesimal jackknife.
    count : Series or DataFrame
        The weight of the concordant and discordant pairs, and of those tied in the prediction (x), in the
        time (y) or in both. With strata there is a row for each.
    n : int
        The number of rows.
    """

    concordance: float
    var: float
    n: int
    pairs: Floats
    strata: tuple[str, ...] = ()

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, y: Surv, risk: Floats, weights: Floats, clusters: Ints | None = None) -> Concordance:
        """A higher risk predicts an earlier event."""
        as_case, as_control = partners(y, risk, weights)
        strata, count = np.zeros(len(y), np.int64) if y.strata is None else y.strata, len(y.strata_levels) or 1
        pairs = [np.bincount(strata, weights * kind, count).astype(float) for kind in as_case]
        right, wrong, tied = map(np.sum, pairs)
        share = (right + tied / 2) / (right + wrong + tied)
        # How fast the share moves with each row's weight.
        influences: Floats = (
            weights * ([1 - share, -share, 0.5 - share] @ (as_case + as_control)) / (right + wrong + tied)
        )
        if clusters is not None:
            influences = np.bincount(clusters, influences).astype(float)
        events = weights[y.event], strata[y.event], count
        in_both = _tied_pairs([risk[y.event], y.time[y.event]], *events)
        pairs += [_tied_pairs([y.time[y.event]], *events) - in_both, in_both]
        n, levels = int(np.count_nonzero(weights)), tuple(map(str, y.strata_levels))
        return cls(float(share), float(influences @ influences), n, np.column_stack(pairs), levels)

    @property
    def se(self) -> float:
        return float(np.sqrt(self.var))

    @property
    def count(self) -> pd.Series | pd.DataFrame:
        if len(self.pairs) == 1:
            return pd.Series(self.pairs[0], list(_PAIRS), copy=True)
        return pd.DataFrame(self.pairs, list(self.strata), list(_PAIRS), copy=True)

    def to_frame(self) -> pd.DataFrame:
        """One row: the concordance, its standard error, and the pairs of all strata."""
        totals = dict(zip(_PAIRS, self.pairs.sum(axis=0), strict=True))
        return pd.DataFrame([{"concordance": self.concordance, "se": self.se, "n": self.n} | totals])

    def _printout(self, digits: int) -> list[str]:
        head = f"n= {self.n} \nConcordance= {figure(self.concordance, digits)} se= {figure(self.se, digits)}"
        pairs = self.pairs.round(2)
        if 1 < len(pairs) <= 10:
            return [head, table(self.strata, list(zip(_PAIRS, map(format_numbers, pairs.T), strict=True)))]
        return [head, named_vector(_PAIRS, format_numbers(self.pairs.sum(axis=0).round(2)))]
