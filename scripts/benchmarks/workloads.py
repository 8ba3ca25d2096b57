"""The timed inputs. Columns are correlated at 0.5 (sparse ones are independent), and up to 20 carry signal."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

import cvwrapr_py as cw


class Workload(NamedTuple):
    family: str
    n: int
    p: int
    goal: float = 0.0
    density: float = 1.0
    peers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{'sparse ' * (self.density < 1)}{self.family} {self.n:,} × {self.p:,}"


GLMSTAR = ("glmstar",)
CV_WORKLOADS = [
    Workload("gaussian", 100, 10, 4, peers=GLMSTAR),
    Workload("gaussian", 50_000, 200, 4, peers=("glmstar", "scikit-learn")),
    Workload("gaussian", 200, 10_000, 4, peers=("glmstar", "adelie")),
    Workload("binomial", 100, 10, 4, peers=GLMSTAR),
    Workload("binomial", 10_000, 100, 4, peers=("glmstar", "adelie")),
    Workload("binomial", 200, 10_000, 4, peers=("glmstar", "adelie")),
    Workload("poisson", 10_000, 100, 4, peers=GLMSTAR),
    Workload("cox", 5_000, 100, 4, peers=("glmstar", "scikit-survival")),
    Workload("cox", 300, 2_000, 4, peers=("glmstar", "scikit-survival")),
    Workload("multinomial", 3_000, 50, 4, peers=GLMSTAR),
    Workload("mgaussian", 5_000, 100, 4, peers=GLMSTAR),
    Workload("gaussian", 20_000, 5_000, 4, 0.005, GLMSTAR),
    Workload("binomial", 20_000, 5_000, 4, 0.005, GLMSTAR),
    Workload("probit", 5_000, 50, 4),
]


def simulate(workload: Workload, seed: int = 1) -> dict[str, Any]:
    """The arguments x, y, family and foldid."""
    family, n, p, _, density, _ = workload
    random = np.random.default_rng(seed)
    if density < 1:
        x = sparse.random(n, p, density, "csc", random_state=random, data_rvs=lambda size: random.normal(size=size))
    else:
        x = (random.normal(size=(n, p)) + random.normal(size=(n, 1))) * np.sqrt(0.5)
    signal = min(p, 20)
    scores = x[:, :signal] @ random.normal(size=(signal, 4))
    scores /= scores.std(axis=0)
    eta = scores[:, 0]
    responses = {
        "gaussian": lambda: eta + random.normal(size=n),
        "binomial": lambda: random.binomial(1, special.expit(eta)),
        "probit": lambda: random.binomial(1, special.ndtr(eta)),
        "poisson": lambda: random.poisson(np.exp(eta / 2)),
        "cox": lambda: cw.Surv(random.exponential(np.exp(-eta)), random.random(n) < 0.7),
        "multinomial": lambda: (scores + random.gumbel(size=(n, 4))).argmax(axis=1),
        "mgaussian": lambda: scores[:, :3] + random.normal(size=(n, 3)),
    }
    return {
        "x": x,
        "y": responses[family](),
        "family": cw.binomial("probit") if family == "probit" else family,
        "foldid": random.permutation(np.arange(n) % 10) + 1,
    }
