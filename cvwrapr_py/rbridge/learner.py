"""An R model as `kfoldcv`'s `train_fun`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cvwrapr_py.base.arguments import checks_names, python_name
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.cv.kfoldcv import RunAware
from cvwrapr_py.engine.runner import Runner
from cvwrapr_py.errors import InputError
from cvwrapr_py.rbridge.session import Handle, helper, is_r_object, r_function, receive, run
from cvwrapr_py.rds.convert import from_record, to_record
from cvwrapr_py.rds.curves import read_predmat
from cvwrapr_py.rds.notes import without_notes
from cvwrapr_py.rds.records import NUMBERS, floats
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG


def r_arguments(function: Any, arguments: Mapping[str, Any], spellings: Sequence[str]) -> list[tuple[str, Any]]:
    """Under the function's own names, or for its `...` as the user spelled them."""
    formals = receive(helper("function(f) as.character(names(formals(f)))")(function)).value
    names = {python_name(name): name for name in (*spellings, *formals)} | {"lambda_": "lambda"}
    return [
        (names.get(name, name), value if is_r_object(value) else without_notes(to_record(value)))
        for name, value in arguments.items()
    ]


@dataclass(frozen=True, eq=False)
class RLearner(RunAware):
    """What `r_learner` returns."""

    train: Handle
    predict: Handle
    rng: RNG | None = None
    spellings: Sequence[str] = ()

    def for_run(self, names: Sequence[str], rng: RNG | None, parallel: Any) -> Callable[..., Any]:
        if Runner(parallel, None).jobs != 1:
            raise InputError("parallel cannot be used with r_learner, since R runs only on the main thread.")
        return replace(self, rng=rng, spellings=names)

    def call(self, function: Handle, name: str, /, *first: Handle, **arguments: Any) -> Any:
        source = stream(self.rng)
        source.state = source.state  # on a worker this hands the fold back to the caller, before R is touched
        named = r_arguments(function.value, arguments, self.spellings)
        return run(function.value, name, [*(("", fit.value) for fit in first), *named], source)

    def __call__(self, x: Any, y: Any, **params: Any) -> RFit:
        fit = self.call(self.train, "train", x=x, y=y, **params)
        grid = receive(helper("function(fit) if (is.list(fit) || is.environment(fit)) fit$lambda")(fit))
        if grid is not None and grid.kind in NUMBERS:
            return RFit(Handle(fit), floats(grid), self)
        raise InputError("train must return an R list with a numeric `lambda`, the values that it fitted.")


@dataclass(frozen=True, eq=False, repr=False)
class RFit:
    """A model that R fitted. `r_object` is rpy2's object for it."""

    handle: Handle
    lambda_: Floats
    learner: RLearner

    @property
    def r_object(self) -> Any:
        return self.handle.value

    def predict(self, newx: Any, s: Any = None, **params: Any) -> Any:
        """R's predictions at `s`, by default at all of `lambda_`."""
        arguments = {"newx": newx, "s": self.lambda_ if s is None else s} | params
        record = receive(self.learner.call(self.learner.predict, "predict", self.handle, **arguments))
        if record is None or record.kind not in NUMBERS or "factor" in record.classes:
            values = from_record(record)
            return values.toarray() if hasattr(values, "nnz") else values
        # Classes keep their labels, by which they are matched to y.
        return read_predmat(record) if floats(record).ndim == 3 else floats(record)

    def __repr__(self) -> str:
        return f"<A fit by R, at {len(self.lambda_)} lambdas>"


@checks_names
def r_learner(train: Any, predict: Any = "predict") -> RLearner:
    """A `train_fun` from a pair of R functions, as R's `kfoldcv` takes them: code, a name, or rpy2's object.

    Parameters
    ----------
    train : str or rpy2 function
        R's `train(x, y, ...)`, which returns a list with `lambda`. It draws from the stream that `kfoldcv` uses.
    predict : str or rpy2 function, default "predict"
        R's `predict(fit, newx, s, ...)`, which returns a column for each of `s`.

    Returns
    -------
    RLearner
        A `train_fun`. Leave `predict_fun` as it is.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> shrunk = cw.rbridge.r_learner(
    ...     "function(x, y) list(lambda = c(0, 1), mean = mean(y))",
    ...     "function(fit, newx, s) matrix(s * fit$mean, nrow(newx), length(s), byrow = TRUE)",
    ... )
    >>> cw.kfoldcv([[0]] * 9, [2] * 9, shrunk, nfolds=3).cvm
    array([4., 0.])
    """
    return RLearner(Handle(r_function(train, "train")), Handle(r_function(predict, "predict")))
