"""The R that rpy2 embeds. Objects cross as R's own serialisation, so rds files and rpy2 share one conversion."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.errors import InputTypeError, warn
from cvwrapr_py.rds.convert import from_record, to_record
from cvwrapr_py.rds.decode import decode
from cvwrapr_py.rds.encode import encode
from cvwrapr_py.rds.records import RObject, text
from cvwrapr_py.rng.stream import RNG

_HOW = (
    "The bridge needs R 4.4 or later and rpy2. Install R from https://cran.r-project.org, so that `R` is on the PATH "
    "or R_HOME is set, and then run: pip install 'cvwrapr_py[r]'. read_rds, write_rds and compare need neither."
)
# Arguments are passed by name, so that a call which R stores or prints holds no data. Single values are
# written into it, where `read_rds` finds them. R's own random state is put back afterwards.
_RUN = """
function(f, name, arguments, state, variables) {
  if (!exists(".Random.seed", globalenv())) set.seed(NULL)
  if (!is.null(state)) {
    before <- get(".Random.seed", globalenv())
    on.exit(assign(".Random.seed", before, globalenv()))
    assign(".Random.seed", state, globalenv())
  }
  scope <- list2env(variables, parent = globalenv())
  assign(name, f, scope)
  tags <- if (is.null(names(arguments))) character(length(arguments)) else sub("^[0-9]+$", "", names(arguments))
  parts <- lapply(seq_along(arguments), function(k) {
    value <- arguments[[k]]
    single <- is.atomic(value) && length(value) == 1
    if (is.null(value) || is.language(value) || single || tags[k] == "control") return(value)
    variable <- if (nzchar(tags[k])) tags[k] else paste0("object", k)
    assign(variable, value, scope)
    as.name(variable)
  })
  warnings <- character()
  error <- character()
  value <- tryCatch(
    withCallingHandlers(
      eval(as.call(c(as.name(name), stats::setNames(parts, tags))), scope),
      warning = function(w) {
        warnings <<- c(warnings, conditionMessage(w))
        tryInvokeRestart("muffleWarning")
      },
      packageStartupMessage = function(m) tryInvokeRestart("muffleMessage")
    ),
    error = function(e) {
      error <<- conditionMessage(e)
      NULL
    }
  )
  list(value, list(unique(warnings), error, get(".Random.seed", globalenv())))
}
"""
_VERSION = """
function(package) {
  if (package == "R") return(as.character(getRversion()))
  found <- suppressPackageStartupMessages(requireNamespace(package, quietly = TRUE))
  if (found) getNamespaceVersion(package)[[1]] else ""
}
"""


class RUnavailable(ImportError):
    """R, rpy2 or one of R's packages is missing."""


class RError(RuntimeError):
    """R stopped with an error."""


class RWarning(UserWarning):
    """R gave a warning."""


@functools.cache
def _started() -> Any:
    try:
        import rpy2.rinterface as rinterface

        rinterface.initr()
    except Exception as error:  # rpy2 fails in several ways when it finds no R
        raise RUnavailable(f"{_HOW} ({type(error).__name__}: {error})") from error
    return rinterface


def interface() -> Any:
    """rpy2's `rinterface`, with R running."""
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("R can be called only from the main thread. Call the bridge there, with parallel=False.")
    return _started()


@functools.cache
def _compiled(source: str) -> Any:
    return _started().evalr(source, envir=_started().baseenv)


def helper(source: str) -> Any:
    """One of this package's own R functions, which nothing in the user's workspace can mask."""
    interface()
    return _compiled(source)


def is_r_object(value: Any) -> bool:
    return type(value).__module__.startswith("rpy2")


def _unserialised(data: memoryview) -> Any:
    return interface().baseenv["unserialize"](interface().ByteSexpVector.from_memoryview(data))


def send(record: RObject | None) -> Any:
    return _unserialised(encode(record))


def receive(value: Any) -> Any:
    # In a list, so that a call is not taken for code to run.
    data = helper("function(boxed) serialize(boxed, NULL)")(interface().ListSexpVector([value]))
    boxed: Any = decode(iter([np.asarray(data).data.cast("B")]), len(data))
    return boxed.value[0]


class Handle:
    """An R object that can be pickled. rpy2's own crashes when it is unpickled where R is not running."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @property
    def value(self) -> Any:
        if isinstance(self._value, bytes):
            self._value = _unserialised(memoryview(self._value))
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._value, bytes):
            return Handle, (self._value,)
        data = interface().baseenv["serialize"](self._value, interface().NULL)
        return Handle, (np.asarray(data).tobytes(),)


def versions(packages: Iterable[str], purpose: str) -> dict[str, str]:
    found = {name: helper(_VERSION)(name)[0] for name in ("R", *packages)}
    if missing := [name for name, version in found.items() if not version]:
        listed = ", ".join(f'"{name}"' for name in missing)
        raise RUnavailable(f"{purpose} needs {listed}, which R {found['R']} lacks. In R: install.packages(c({listed}))")
    return found


def r_list(items: Iterable[tuple[str, Any]]) -> Any:
    """An R list of records and of R's own objects."""
    pairs = list(items)
    out = interface().ListSexpVector([item if is_r_object(item) else send(item) for _, item in pairs])
    out.names = send(text(name for name, _ in pairs))
    return out


def run(
    function: Any,
    name: str,
    arguments: Iterable[tuple[str, Any]],
    rng: RNG | None = None,
    scope: Mapping[str, Any] | None = None,
) -> Any:
    """Call an R function. It draws from `rng`, which moves on. R's warnings and errors become Python's."""
    state = None if rng is None else RObject("integer", rng.state)
    result = helper(_RUN)(function, name, r_list(arguments), send(state), r_list((scope or {}).items()))
    warnings, error, seed = (part.value for part in receive(result[1]).value)
    if rng is not None and not np.array_equal(seed, rng.state):
        rng.state = seed
    for message in warnings:
        warn(RWarning(f"In R: {message}"))
    if error:
        raise RError(f"In R's {name}: {error[0][:500]}")  # after do.call, it can spell out the data
    return result[0]


def r_function(given: Any, name: str) -> Any:
    """An R function, from its code, its name, or rpy2's object."""
    rinterface = interface()
    if isinstance(given, str):
        evaluate = helper("function(code) eval(parse(text = code, keep.source = FALSE), new.env(parent = globalenv()))")
        given = run(evaluate, name, [("code", text(given))])
    if not isinstance(given, rinterface.SexpClosure):
        found = "an R value that is no function" if is_r_object(given) else f"a {type(given).__name__}"
        raise InputTypeError(f"{name} must be an R function, or R code that gives one, but it is {found}.")
    return given


@checks_names
def to_r(obj: object) -> Any:
    """An array, sparse matrix, frame, `Surv`, family, result, or a dict or list of those, as an rpy2 object.

    Parameters
    ----------
    obj : object
        Anything that `write_rds` stores. An rpy2 object is passed through.

    Returns
    -------
    rpy2 object
        What R's `readRDS` would make of that file.

    Examples
    --------
    >>> from cvwrapr_py.rbridge import to_r
    >>> list(to_r({"a": 1, "b": "two"}).names)
    ['a', 'b']
    """
    interface()
    return obj if is_r_object(obj) else send(to_record(obj))


@checks_names
def from_r(obj: object) -> Any:
    """An rpy2 object as what `read_rds` would give for it.

    Parameters
    ----------
    obj : rpy2 object
        Any value of R's.

    Returns
    -------
    object
        An array, a frame, a fit, a dict of those, or a plain record if its class is unknown here.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.rbridge.from_r(cw.rbridge.to_r(cw.Surv([5, 8], [1, 0])))
    Surv[5, 8+]
    """
    interface()
    if not is_r_object(obj):
        raise InputTypeError(f"obj must be an rpy2 object, not a {type(obj).__name__}.")
    return from_record(receive(obj))
