"""glmnet fits, to and from R's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from cvwrapr_py.base.arguments import python_name
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.elnet import state
from cvwrapr_py.elnet.options import Control, Options
from cvwrapr_py.elnet.solve import Path
from cvwrapr_py.errors import InputError, holding_warnings
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.penalised.arguments import read_options
from cvwrapr_py.penalised.fit import GlmnetFit
from cvwrapr_py.penalised.glmnet import DEFAULTS
from cvwrapr_py.rds.families import family_call, family_record, read_family
from cvwrapr_py.rds.language import call_record, deparse, literal
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import NUMBERS, RObject, axis_names, floats, name_lists, named_list, numbers, scalar, text
from cvwrapr_py.rds.sparse import csc_record, sparse_matrix
from cvwrapr_py.rds.stored import fields_record, read_fields
from cvwrapr_py.rds.tables import typed_labels
from cvwrapr_py.tasks.dataset import Dataset

_CLASSES = {
    "gaussian": "elnet",
    "binomial": "lognet",
    "poisson": "fishnet",
    "multinomial": "multnet",
    "mgaussian": "mrelnet",
    "cox": "coxnet",
}
# Arguments that the result itself shows, or that do not change a fit at a given lambda.
_NOT_OPTIONS = {"x", "y", "weights", "offset", "family", "lambda_", "relax", "gamma", "trace_it", "path", "maxp"}
_OF_THE_GRID = {"nlambda", "lambda_min_ratio"}
# The fields that R's own hold, or that have had notes of their own since format 1.
_COVERED = frozenset({"path", "family", "options", "nvars", "x_names", "nobs", "offset", "relaxed"})
_NOTED = ("labels", "weighted", "call", "solver", "coding")
FROM_R = "R, whose call does not spell out"
_STATUS = {"out of passes": state.OUT_OF_PASSES, "too many columns": state.TOO_MANY_COLUMNS}
_STATUS |= {"diverged": state.DIVERGED, "no Newton convergence": state.NO_NEWTON_CONVERGENCE}
_STATUS |= {"complete": state.RUNNING, "saturated": state.SATURATED}


def step_names(count: int) -> list[str]:
    return [f"s{m}" for m in range(count)]


def _default_names(count: int) -> list[str]:
    return [f"V{j + 1}" for j in range(count)]


def fit_call(source: str, family: str | Family) -> RObject | None:
    """R runs a fit's call again for `exact = TRUE`, so a family object is spelled out in it."""
    record = call_record(source)
    if isinstance(family, str) or record is None or record.kind != "call":
        return record
    return RObject("call", [(tag, family_call(family) if tag == "family" else item) for tag, item in record.value])


def _beta_record(fit: GlmnetFit, response: int, names: Sequence[str]) -> RObject:
    order = np.argsort(fit.path.columns)
    by_lambda = fit.path.coefs[order, response].T
    used = by_lambda != 0
    rows, starts = np.broadcast_to(fit.path.columns[order], used.shape)[used], np.r_[0, used.sum(axis=1).cumsum()]
    return csc_record(by_lambda[used], rows, starts, (fit.nvars, len(used)), names, step_names(len(used)))


def _facts(fit: GlmnetFit) -> dict[str, Any]:
    facts = {f"option {name}": value for name, value in vars(fit.options).items()}
    facts |= {"option control": fit.options.control._asdict(), "named": fit.x_names is not None}
    facts |= {name: getattr(fit, name) for name in _NOTED}
    facts["fields"] = fields_record(fit, _COVERED.union(_NOTED))
    status = next(name for name, code in _STATUS.items() if code == fit.path.status)
    return facts | {"a0": fit.path.a0, "columns": fit.path.columns, "status": status, "failed_at": fit.path.failed_at}


def is_for_r(fit: Any) -> bool:
    """Whether R's glmnet can use it: not a path from another library, nor one that was trimmed."""
    if type(fit) is not GlmnetFit or not (fit.solver == "glmnet" or fit.solver.startswith(FROM_R)):
        return False
    return not any(isinstance(value, LeftOut) for value in (fit.nobs, fit.labels, *vars(fit.path).values()))


def fit_record(fit: GlmnetFit) -> RObject:
    steps, responses = step_names(len(fit.lambda_)), [label_text(name) for name in fit.response_names]
    names, fields = fit.x_names or _default_names(fit.nvars), dict[str, Any]()
    if fit.width:
        dimnames = {"dimnames": name_lists(responses, steps)}
        fields["a0"] = numbers(fit.a0).having(dimnames)
        betas = [_beta_record(fit, k, names) for k in range(fit.width)]
        fields["beta"] = RObject("list", betas, {"names": text(responses)})
        fields["dfmat"] = numbers(np.count_nonzero(fit.path.coefs, axis=0).astype(float)).having(dimnames)
    else:
        fields = {"a0": None if fit.a0 is None else numbers(fit.a0, steps), "beta": _beta_record(fit, 0, names)}
    failed = {state.OUT_OF_PASSES: -len(steps) - 1, state.TOO_MANY_COLUMNS: -len(steps) - 10001}
    values = {"df": fit.df, "dim": [fit.nvars, len(steps)], "lambda": fit.lambda_, "dev.ratio": fit.dev_ratio}
    values |= {"nulldev": fit.nulldev, "npasses": fit.npasses, "jerr": failed.get(fit.path.status, 0)}
    fields |= {name: numbers(value) for name, value in (values | {"offset": fit.offset}).items()}
    if fit.family in ("binomial", "multinomial"):
        fields["classnames"] = text(responses)
    if fit.family == "multinomial":
        fields["grouped"] = numbers(fit.options.grouped)
    fields["call"] = fit_call(fit.call, fit.family)
    if isinstance(fit.family, Family):
        fields["family"] = family_record(fit.family)
    fields["nobs"] = numbers(fit.nobs)
    classes = ["glmnetfit" if isinstance(fit.family, Family) else _CLASSES[fit.family], "glmnet"]
    if fit.relaxed is not None:
        fields["relaxed"], classes = fit_record(fit.relaxed), ["relaxed", *classes]
    return noted(named_list(fields, *classes), **_facts(fit))


def _family(record: RObject) -> str | Family:
    for family, name in _CLASSES.items():
        if name in record.classes:
            return family
    require(record.fields, "family")
    return read_family(record.fields["family"])


def _coefficients(betas: list[RObject], count: int, entered: Ints) -> tuple[Ints, Floats]:
    """A Path's `columns` and `coefs`. The order of entry is that of a prediction's sum, and decides its last digit."""
    parts = [sparse_matrix(beta) if beta.kind == "S4" else sparse.csc_array(floats(beta)) for beta in betas]
    if {part.shape for part in parts} != {((nvars := parts[0].shape[0]), count)}:
        raise InputError("Its beta and its lambda differ in length.")
    check_fits(4.0 * nvars, f"Its beta of {nvars:,} rows")
    used, entered = np.zeros(nvars, bool), entered[entered < nvars]
    for part in parts:
        used[part.indices] = True
    used[entered] = False
    columns = np.concatenate([entered, np.flatnonzero(used)])
    check_fits(2.0 * len(columns) * len(parts) * count, "Its path of coefficients")
    coefs = np.empty((len(columns), len(parts), count))
    for k, part in enumerate(parts):
        coefs[:, k] = part.tocsr()[columns].toarray()
    return columns, coefs


def if_present(fields: dict[str, Any], name: str, read: Callable[[RObject], Any]) -> Any:
    """Users trim fits for size. What prediction does not need is named only when it is asked for."""
    record = fields.get(name)
    if record is None or (record.kind in (*NUMBERS, "character", "list") and not len(record.value)):
        return LeftOut.trimmed(name)
    return read(record)


def whole_number(record: RObject) -> int:
    return int(scalar(record))


def require(fields: dict[str, Any], *names: str) -> None:
    if lacking := [name for name in names if fields.get(name) is None]:
        raise InputError(f"It lacks {' and '.join(map(repr, lacking))}, which prediction needs.")


def _path(fields: dict[str, Any], betas: list[RObject], facts: dict[str, Any], centred: bool) -> Path:
    lambdas = floats(fields["lambda"])
    columns, coefs = _coefficients(betas, len(lambdas), facts.get("columns", np.empty(0, np.int64)))
    stored, shape = facts.get("a0", np.empty(0)), coefs.shape[1:]
    a0 = np.zeros(shape) if fields.get("a0") is None else floats(fields["a0"]).reshape(shape)
    if np.shape(stored) == shape and (
        fields.get("a0") is None or (centred and np.allclose(stored - np.mean(stored, 0), a0, 1e-14, 1e-15))
    ):
        a0 = stored
    jerr = scalar(fields["jerr"]) if fields.get("jerr") else 0
    status = facts.get("status", "complete" if jerr == 0 else "too many columns" if jerr < -1e4 else "out of passes")
    dev_ratio, nulldev = if_present(fields, "dev.ratio", floats), if_present(fields, "nulldev", scalar)
    npasses = if_present(fields, "npasses", whole_number)
    failed_at = facts.get("failed_at", float(lambdas[-1]))
    return Path(lambdas, a0.copy(), columns, coefs, dev_ratio, nulldev, npasses, _STATUS[status], failed_at)


def _called_options(arguments: dict[str, Any], data: Dataset) -> tuple[Options, str]:
    """The options that R's call spells out, and the solver's name, which says if there were others."""
    given, unknown = dict(DEFAULTS), [] if "x" in arguments else ["any of its options"]  # if the call was removed
    with holding_warnings():
        options = read_options(given, data)
        for tag, item in arguments.items():
            if (name := python_name(tag)) in _NOT_OPTIONS:
                continue
            try:
                value = literal(item)
                if value is None or (name == "control" and not value):
                    continue
                if name not in DEFAULTS:
                    raise LookupError
                trial = given | {name: np.subtract(value, 1) if name == "exclude" else value}
                options, given = read_options(trial, data), trial
            except (LookupError, ValueError, TypeError):
                unknown += [] if name in _OF_THE_GRID else [tag]
    return options, f"{FROM_R} {', '.join(unknown)}" if unknown else "glmnet"


def read_fit(record: RObject) -> GlmnetFit:
    fields, facts, family = record.fields, notes(record), _family(record)
    require(fields, "beta", "lambda", *([] if family == "cox" else ["a0"]))
    several = family in ("multinomial", "mgaussian")
    betas = fields["beta"].value if several else [fields["beta"]]
    path = _path(fields, betas, facts, family == "multinomial")
    nvars = int(betas[0].attribute("Dim" if betas[0].kind == "S4" else "dim")[0])
    names = axis_names(betas[0], 0)
    if names is not None and len(names) != nvars:
        raise InputError(f"Its beta claims {nvars:,} rows, but names {len(names):,}.")
    named = names and (facts.get("named") or names != _default_names(nvars))
    x_names = tuple("NA" if name is None else name for name in names or ()) if named else None
    responses = fields["beta"].attribute("names") if several else getattr(fields.get("classnames"), "value", None)
    if responses is not None and not all(isinstance(name, str) for name in responses):
        responses = [label_text(name) for name in responses]
    labels = facts.get("labels")
    if responses is None and family == "binomial":
        labels = LeftOut.trimmed("classnames")
    elif responses is not None and (labels is not None or not facts):
        labels = typed_labels(responses, labels)

    called = fields.get("call")
    arguments = dict(called.value[1:]) if called is not None and called.kind == "call" else {}
    blank = Dataset(family, np.empty((0, len(betas))), labels, np.empty(0), np.empty(0), None, np.empty((0, nvars)))
    options, solver = _called_options({} if facts else arguments, blank)
    if facts:
        stored = {name: facts[f"option {name}"] for name in vars(options) if f"option {name}" in facts}
        stored["control"] = Control(**stored["control"])
        options = replace(options, **stored)
    else:
        grouped = options.grouped or ("grouped" in fields and bool(scalar(fields["grouped"])))
        options = replace(options, grouped=grouped, lambdas=path.lambdas if arguments.get("lambda") else None)
    if "option scalar_lambda" not in facts:  # R has no scalars, so one lambda counts as one
        options = replace(options, scalar_lambda=len(path.lambdas) == 1)
    fit = GlmnetFit(
        path=path,
        family=family,
        options=options,
        nvars=nvars,
        x_names=x_names,
        labels=labels,
        nobs=if_present(fields, "nobs", whole_number),
        weighted=facts.get("weighted", arguments.get("weights") is not None),
        offset=bool(scalar(fields["offset"])) if fields.get("offset") else arguments.get("offset") is not None,
        call=facts.get("call") or (deparse(called, "glmnet") if called else "glmnet(...)"),
        solver=facts.get("solver", solver),
        coding=Coding(*facts["coding"]) if facts.get("coding") else None,
        **read_fields(facts.get("fields")),
    )
    return replace(fit, relaxed=replace(fit, path=read_fit(fields["relaxed"]).path)) if fields.get("relaxed") else fit
