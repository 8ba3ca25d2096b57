"""Our arguments as R's. Where R would misread a call that we accept, it gets the call that means the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import argument_dict
from cvwrapr_py.data.labels import as_factor, label_text
from cvwrapr_py.data.numeric import as_floats, as_matrix
from cvwrapr_py.data.tables import column_names, has_columns, is_sparse
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.families.distributions import Family, as_family
from cvwrapr_py.penalised.arguments import column_options
from cvwrapr_py.rbridge.session import helper, interface, is_r_object, r_function, receive, send, versions
from cvwrapr_py.rds.convert import to_record
from cvwrapr_py.rds.families import family_call
from cvwrapr_py.rds.language import symbol
from cvwrapr_py.rds.notes import without_notes
from cvwrapr_py.rds.records import RObject, floats, name_lists, numbers, text
from cvwrapr_py.rds.sparse import sparse_record
from cvwrapr_py.rds.tables import within
from cvwrapr_py.survival.surv import as_surv
from cvwrapr_py.tasks.dataset import Dataset

_PER_COLUMN = {"penalty_factor": "penalty", "lower_limits": "lower", "upper_limits": "upper"}
_IN_CONTROL = ("thresh", "maxit", "dfmax", "pmax")


def r_name(name: str) -> str:
    return name.rstrip("_").replace("_", ".")


def plain(value: Any, name: str) -> Any:
    with within(f"the argument {name}"):
        return value if is_r_object(value) else without_notes(to_record(value))


def doubles(value: Any, name: str) -> RObject:
    """Numbers, with a frame's column names. One column is a vector."""
    values, names = as_floats(value, name), column_names(value)
    if values.shape[1:] == (1,):
        return numbers(values[:, 0])
    return numbers(values).having({"dimnames": name_lists(None, names) if names else None})


def factor(value: Any, name: str, drop_unused: bool = True) -> Any:
    """With our order of levels, since R's own depends on its locale."""
    found = as_factor(value, name)
    codes, levels = found.drop_unused() if drop_unused else found
    return plain(pd.Categorical.from_codes(codes, [label_text(level) for level in levels]), name)


def fold_codes(foldid: Any) -> RObject:
    """cv.glmnet takes only the labels 1 to K."""
    return numbers(as_factor(foldid, "foldid").drop_unused().codes + 1)


@dataclass
class Translation:
    """`r_functions` has R's code for arguments that are Python functions. `notes` says what R was given instead."""

    r_functions: Mapping[str, Any]
    notes: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    scope: dict[str, Any] = field(default_factory=dict)  # the variables that formulas and nested calls see
    settings: dict[str, Any] = field(default_factory=dict)  # what glmnet 4.1 takes only through glmnet.control

    @contextmanager
    def with_settings(self) -> Iterator[None]:
        if not self.settings:
            yield
            return
        before = helper("function() glmnet::glmnet.control()")()
        change = helper("function(settings) invisible(do.call(glmnet::glmnet.control, settings))")
        try:
            change(send(plain(self.settings, "control")))
            yield
        finally:
            change(before)

    def need(self, *packages: str) -> None:
        self.versions |= versions(packages, "cross_check")

    def function(self, name: str, example: str) -> Any:
        if name not in self.r_functions:
            raise InputTypeError(
                f"{name} is Python code, which has no counterpart in R. Give R's version as well: "
                f"cross_check(..., r_functions={{{name!r}: {example!r}}})."
            )
        self.used.add(name)
        return r_function(self.r_functions[name], name)

    def variable(self, name: str, value: Any) -> RObject:
        """A symbol for a value, so that a call which R stores or prints holds no data."""
        free, count = name, 1
        while free in self.scope:
            count += 1
            free = f"{name}{count}"
        self.scope[free] = value
        return symbol(free)

    def called_back(self, name: str, function: Callable[[Any, Any], Any]) -> Any:
        """An R function of two vectors of numbers, which runs ours. Our own run has shown that it works on them."""

        def in_python(first: Any, second: Any) -> Any:
            return send(numbers(np.ravel(function(floats(receive(first)), floats(receive(second)))).astype(float)))

        self.notes.append(
            f"R called your Python {name}. To check that too, give R's code in r_functions={{{name!r}: ...}}."
        )
        callback = interface().rternalize(in_python)
        self.variable(f"({name})", callback)  # R crashes if rpy2's own wrapper is freed before the call
        return helper("function(f) { force(f); function(a, b) f(as.double(a), as.double(b)) }")(callback)

    def family(self, family: Any, as_call: bool = False) -> Any:
        """R's own object. In a call that R stores, the code that makes it."""
        if not isinstance(family := as_family(family), Family):
            return text(family)
        maker = family_call(family)
        if (package := maker.value[0][1].value[1][1].value) != "stats":
            self.need(package)
        return maker if as_call else helper("function(boxed) eval(boxed[[1]])")(send(RObject("list", [maker])))

    def matrix(self, x: Any, name: str, dense: bool = False) -> RObject:
        matrix, names = as_matrix(x, name)
        if is_sparse(matrix) and not dense:
            return sparse_record(matrix, names)
        if is_sparse(matrix):
            self.notes.append(f"R was given a dense {name}, since cvwrapr cannot split a sparse one.")
            matrix = matrix.toarray()
        return numbers(matrix).having({"dimnames": name_lists(None, names) if names else None})

    def response(self, y: Any, family: Any, drop_unused: bool = True) -> Any:
        if family == "cox":
            self.need("survival")
            return plain(as_surv(y), "y")
        if has_columns(y):
            return doubles(y, "y")
        if family in ("binomial", "multinomial"):
            levels = as_factor(y, "y").levels
            is_labels = hasattr(getattr(y, "dtype", None), "categories") or isinstance(levels[0], str)
            is_zero_one = not is_labels and list(map(label_text, levels)) == ["0", "1"]
            return doubles(y, "y") if is_zero_one else factor(y, "y", drop_unused)
        labelled = getattr(family, "is_binomial", False) and Dataset.of(family, y).labels not in (None, (0, 1))
        return factor(y, "y") if labelled else doubles(y, "y")

    def glmnet_options(self, given: Mapping[str, Any], x: Any, y: Any, as_call: bool) -> dict[str, Any]:
        """All of glmnet's arguments but x and y, under R's names."""
        self.need("glmnet")
        current = int(self.versions["glmnet"].split(".")[0]) >= 5
        given = {name: value for name, value in given.items() if value is not None and name != "trace_it"}
        if given.pop("cox_solver", None) and not current:
            self.notes.append(f"cox_solver is '5.0', but R has glmnet {self.versions['glmnet']}.")
        family = as_family(given.get("family", "gaussian"))
        control = argument_dict(given.pop("control", None), "control")
        data = Dataset.of(family, y, given.get("weights"), given.get("offset"), x=x)
        columns, out = column_options(given, data), {}
        if current:  # where its own arguments are deprecated
            control |= {name: given.pop(name) for name in _IN_CONTROL if name in given}
            given |= {"cox_ties": given.get("cox_ties", "breslow")} if family == "cox" else {}
        else:
            given |= {name: control.pop(name) for name in _IN_CONTROL if name in control}
            self.settings, control = control, {}
            if given.pop("cox_ties", None) == "efron":
                version = self.versions["glmnet"]
                raise InputTypeError(f"cox_ties='efron' has no counterpart in glmnet {version}. It needs 5.0.")
        for name, value in given.items():
            if name == "family":
                out[name] = self.family(value, as_call)
            elif name == "exclude":
                excluded = None if callable(value) else np.flatnonzero(columns["excluded"]) + 1
                if excluded is None or len(excluded):
                    out[name] = self.function(name, "function(x, ...) ...") if excluded is None else numbers(excluded)
            elif name in _PER_COLUMN and np.ndim(value):
                out[r_name(name)] = numbers(columns[_PER_COLUMN[name]])
            elif name in ("weights", "offset"):
                out[name] = numbers(data.given_weights if name == "weights" else data.offset)
            else:
                out[r_name(name)] = doubles(value, name) if name in ("lambda_", "gamma") else plain(value, name)
        if control:
            out["control"] = plain(control, "control")
        return out
