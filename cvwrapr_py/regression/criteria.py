"""The information criterion by which models are selected."""

from __future__ import annotations

import math

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.regression.likelihood import SCALED, Response
from cvwrapr_py.regression.recipe import Recipe


def parameter_count(response: Response, rank: int) -> int:
    return rank + (response.family.family in SCALED)


def extract_aic(
    recipe: Recipe, response: Response, rank: int, deviance: float, k: float, mu: Floats | None = None
) -> tuple[int, float]:
    """R's `extractAIC`. A gaussian likelihood needs no `mu`."""
    n = len(response.y)
    edf = rank + n - response.count  # as in R, where it shifts every model alike
    if recipe.function == "lm":
        exact = deviance <= 0 or rank >= response.count
        return edf, -math.inf if exact else n * math.log(deviance / n) + k * edf
    likelihood = response.log_likelihood(response.y if mu is None else mu, deviance)
    return edf, 2 * (parameter_count(response, rank) - likelihood) + (k - 2) * edf
