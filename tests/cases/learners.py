"""glum and scikit-survival against R's converged glmnet."""

from dataclasses import replace

import cvwrapr_py as cw
from tests.harness.calls import model_case, our_path, r_path

TIGHT = {"control": {"thresh": 1e-20, "epsnr": 1e-16, "mxitnr": 500, "maxit": 10**7}}
SHORT = {"nlambda": 4, "lambda_min_ratio": 0.05}


def _case(function, family, y, **options):
    tolerance = {"tol": 1e-16} if function is cw.coxnet_path else {"gradient_tol": 1e-10}
    case = model_case(
        function.__name__,
        lambda a: our_path(a | tolerance, function),
        lambda r, a: r_path(r, a | TIGHT),
        family,
        y,
        converged=True,
        **SHORT | options,
    )
    return replace(case, rtol=1e-5)


CASES = [
    _case(cw.glum_path, family, y, **options)
    for family, y in [
        ("gaussian", "real"),
        ("binomial", "pairs"),
        ("poisson", "count"),
        (cw.Gamma("log"), "positive"),
        (cw.tweedie(1.4), "count"),
        (cw.negative_binomial(3), "count"),
    ]
    for options in ({"weights": True, "offset": True, "alpha": 0.5}, {"is_sparse": True})
]
CASES += [_case(cw.coxnet_path, "cox", "surv"), _case(cw.coxnet_path, "cox", "surv tied", alpha=0.4)]
