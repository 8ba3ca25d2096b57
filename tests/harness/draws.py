"""Random combinations of glmnet's options."""

import numpy as np

from tests.harness.calls import model_arguments
from tests.harness.inputs import simulate


def draw_arguments(seed, family, y, shapes, without=(), **fixed):
    """New data, and each option that the family has with a chance of a quarter."""
    random = np.random.default_rng(seed)
    n, p = shapes[random.integers(len(shapes))]
    menu = {
        "weights": True,
        "offset": True,
        "is_sparse": True,
        "alpha": random.choice([0, 0.3, 0.8]),
        "lambda_": [0.2, 0.04, 0.1],
        "standardize": False,
        "exclude": [1, 4],
        "penalty_factor": np.r_[0, random.uniform(0.5, 2, p - 1)],
        "lower_limits": random.choice([0, -0.1]),
        "upper_limits": random.uniform(0.05, 1, p),
        "thresh": 1e-9,
        "dfmax": p // 2,
    }
    menu |= {} if family == "cox" else {"intercept": False}
    special = {
        "gaussian": {"type_gaussian": random.choice(["naive", "covariance"])},
        "binomial": {"type_logistic": "modified.Newton"},
        "multinomial": {"type_multinomial": "grouped"},
        "mgaussian": {"standardize_response": True},
        "cox": {"cox_ties": "efron"},
    }
    menu |= special.get(family, {})
    options = {name: value for name, value in menu.items() if random.random() < 0.25 and name not in without}
    grid = {"nlambda": int(random.integers(5, 15)), "lambda_min_ratio": 0.1}
    return model_arguments(simulate("tall", random, (n, p)), family, y, **grid | options | fixed)
