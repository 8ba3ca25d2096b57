"""The timed inputs. Columns are correlated at 0.5 (sparse ones are independent), and up to 20 carry signal."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special
from sklearn.ensemble import RandomForestRegressor

import cvwrapr_py as cw


class Workload(NamedTuple):
    family: str
    n: int
    p: int
    target: float
    density: float = 1.0
    peer: str = ""

    @property
    def name(self) -> str:
        return f"{'sparse ' * (self.density < 1)}{self.family} {self.n:,} x {self.p:,}"


CV_WORKLOADS = [
    Workload("gaussian", 100, 10, 10),
    Workload("gaussian", 50_000, 200, 20, peer="scikit-learn"),
    Workload("gaussian", 200, 10_000, 3, peer="adelie"),
    Workload("binomial", 100, 10, 4),
    Workload("binomial", 10_000, 100, 3, peer="adelie"),
    Workload("binomial", 200, 10_000, 3, peer="adelie"),
    Workload("poisson", 10_000, 100, 3),
    Workload("cox", 5_000, 100, 3, peer="scikit-survival"),
    Workload("cox", 300, 2_000, 3, peer="scikit-survival"),
    Workload("multinomial", 3_000, 50, 3),
    Workload("mgaussian", 5_000, 100, 10),
    Workload("gaussian", 20_000, 5_000, 3, 0.005),
    Workload("binomial", 20_000, 5_000, 3, 0.005),
    Workload("probit", 5_000, 50, 5),
]


def _subsets(x: Any, y: Any, lambda_: Any) -> dict[str, Any]:
    return {"lambda_": lambda_, "coefs": [np.linalg.lstsq(x[:, :k], y)[0] for k in lambda_]}


def _predict_subsets(fit: dict[str, Any], newx: Any, s: Any) -> Any:
    return np.column_stack([newx[:, : len(b)] @ b for b in fit["coefs"]])


_FOREST = cw.estimator_path(RandomForestRegressor(10), "max_depth", simpler="smaller")
LEARNERS = {
    "NumPy least squares": (Workload("gaussian", 2_000, 40, 1.1), _subsets, _predict_subsets, np.arange(1, 41, 3)),
    "Random forest": (Workload("gaussian", 1_000, 20, 1.1), _FOREST, cw.predict, np.array([2, 4, 8])),
    "`glum_path`": (Workload("gaussian", 5_000, 50, 1.1), cw.glum_path, cw.predict, np.geomspace(0.5, 1e-3, 50)),
    "`coxnet_path`": (Workload("cox", 5_000, 100, 1.1), cw.coxnet_path, cw.predict, np.geomspace(0.2, 1e-3, 50)),
}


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
