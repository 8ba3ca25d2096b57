"""The functions of a Cox model's formula: `Surv`, `strata` and `cluster`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.syntax import Call, Node
from cvwrapr_py.formula.terms import Terms
from cvwrapr_py.formula.values import Labels, Numbers, Value, as_labels, common_length, strings, vector
from cvwrapr_py.survival.surv import SURV_COLUMNS, Surv


def grouping(node: Node) -> str | None:
    """The name, for a call of `strata` or `cluster`. These group the rows, and have no coefficient."""
    name = node.function.removeprefix("survival::") if isinstance(node, Call) else None
    return name if name in ("strata", "cluster") else None


def refuse_groupings(terms: Terms, user: str) -> None:
    """Outside a Cox model they would silently become a factor."""
    for position in terms.used:
        if name := grouping(terms.variables[position]):
            raise InputError(
                f"formula has {terms.names[position]}, but {name}() is for coxph, not {user}. For a coefficient for "
                "each group, use factor()."
            )


def surv(time: Value, time2: Value | None = None, event: Value | None = None, type: Value | None = None) -> Numbers:
    """The status is left as it is coded. An interval that does not end after it starts is missing, as in R."""
    parts = [part for part in (time, time2, event) if part is not None]
    if type is not None and strings(type, "type") != ["counting" if len(parts) == 3 else "right"]:
        raise InputError("only right-censored times are supported, with or without start times.")
    if len(parts) == 1:
        parts.append(Numbers(np.ones(1)))
    if isinstance(status := parts[-1], Labels):
        raise InputError(
            f"the status holds text or categories. Say which is the event, as in status == {status.levels[-1]!r}."
        )
    n = common_length(*parts)
    columns = np.array([np.broadcast_to(vector(part), n) for part in parts])
    if len(columns) == 3:
        columns[0, columns[0] >= columns[1]] = np.nan
    return Numbers(columns, names=SURV_COLUMNS[len(columns) - 2])


def with_events(response: Numbers, was_one_two: bool) -> tuple[Numbers, bool]:
    """The status as 0 and 1, and whether it was 1 and 2. Rows that all have 1 are read as the fit's were."""
    status = response.array[-1]
    codes = set(np.unique(status[~np.isnan(status)]).tolist())
    one_two = 2 in codes or (was_one_two and codes == {1})
    if not codes <= ({1, 2} if one_two else {0, 1}):
        raise InputError(
            f"the status must be all 0 or 1, all 1 or 2, or logical, but has the values {listed(sorted(codes), 5)}. "
            "Say which is the event, as in status == 2."
        )
    return replace(response, array=np.vstack([response.array[:-1], status - one_two])), one_two


def crossed(factors: Sequence[Labels]) -> Labels:
    """A level for each combination that occurs. The first factor varies slowest."""
    result = factors[0].drop_unused()
    for factor in factors[1:]:
        count, present = len(factor.levels), ~(result.missing() | factor.missing())
        codes = np.full(len(present), -1)
        pairs, codes[present] = np.unique((result.array * count + factor.array)[present], return_inverse=True)
        names = [f"{result.levels[pair // count]}, {factor.levels[pair % count]}" for pair in pairs.tolist()]
        result = Labels(codes, "factor", tuple(names))
    return replace(result, kind="factor")


def groups(call: Call, values: Sequence[Value]) -> Labels:
    """R names a stratum by its values alone if they are all categories, and else as in `sex=1, stage=2`."""
    if not values or {"na.group", "shortlabel", "sep"}.intersection(call.tags):
        raise InputError("it takes one or more variables, and no options.")
    if len({value.array.shape[-1] for value in values}) > 1:
        raise InputError("its variables differ in length.")
    factors = [as_labels(value) for value in values]
    if any(call.tags) or not all(isinstance(value, Labels) for value in values):
        names = [tag or str(argument) for tag, argument in zip(call.tags, call.args, strict=True)]
        factors = [f.renamed([f"{name}={level}" for level in f.levels]) for name, f in zip(names, factors, strict=True)]
    return crossed(factors)


def grouping_positions(terms: Terms, name: str) -> list[int]:
    """The variables that are calls of `strata`, or of `cluster`."""
    return [position for position in sorted(terms.used) if grouping(terms.variables[position]) == name]


def groups_in(terms: Terms, values: Mapping[int, Value], name: str) -> Labels | None:
    """The strata or the clusters of a model frame's values."""
    factors = [as_labels(values[position]) for position in grouping_positions(terms, name)]
    return crossed(factors) if factors else None


def times_of(value: Value, name: str) -> Surv:
    if isinstance(value, Labels) or value.names not in SURV_COLUMNS:
        raise InputError(f"A Cox model needs a response such as Surv(time, status), but it is {name}.")
    return Surv(*value.array)
