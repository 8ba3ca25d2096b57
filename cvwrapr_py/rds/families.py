"""Family objects, to and from R's."""

from __future__ import annotations

from typing import Any

import numpy as np

from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.families import distributions
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.families.links import LINKS
from cvwrapr_py.rds.language import call, symbol
from cvwrapr_py.rds.notes import noted, notes
from cvwrapr_py.rds.records import RObject, Unsupported, named_list, numbers, scalar, text

_STATS = ("gaussian", "binomial", "quasibinomial", "poisson", "quasipoisson", "Gamma", "inverse.gaussian")
_POWERS = {"log": 0.0, "identity": 1.0, "sqrt": 0.5, "inverse": -1.0, "1/mu^2": -2.0}
BY_POWER = {f"mu^{power:g}": name for name, power in _POWERS.items()}
_OF_LINK = ("linkfun", "linkinv", "mu.eta", "valideta")
_OF_FAMILY = ("variance", "dev.resids", "aic", "validmu")


def _built_in(name: str, link: Any, parameter: Any) -> Family | None:
    if link in LINKS and name in _STATS:
        return getattr(distributions, name.replace(".", "_"))(link)
    if link in LINKS and parameter is not None and name.startswith(("Negative Binomial", "Tweedie")):
        return (distributions.tweedie if name == "Tweedie" else distributions.negative_binomial)(parameter, link)
    return None


def _is_built_in(family: Family) -> bool:
    """Equality leaves out the variance and the deviance, which a user may have replaced."""
    y, mu = np.array([0.3, 0.9]), np.array([0.6, 0.2])
    same = _built_in(family.family, family.link.name, family.parameter)
    return (
        same is not None
        and same == family
        and np.array_equal(same.variance(mu), family.variance(mu))
        and np.array_equal(same.unit_deviance(y, mu), family.unit_deviance(y, mu))
    )


def family_call(family: Family) -> RObject:
    """The call that makes the family in R."""
    link = family.link.name
    if not _is_built_in(family) or (family.family == "Tweedie" and link not in _POWERS):
        raise InputTypeError(
            f"The family {family.family!r} with the link {link!r} is made of Python functions, which R lacks."
        )
    if family.parameter is None:
        return call(f"stats::{family.family}", link=text(link))
    if family.family == "Tweedie":
        return call("statmod::tweedie", numbers(family.parameter), numbers(_POWERS[link]))
    return call("MASS::negative.binomial", numbers(family.parameter), link=text(link))


def _forwarding(maker: RObject, member: str) -> RObject:
    """`function(...) maker$member(...)`, so that the file holds none of R's own code."""
    body = call(call("$", maker, symbol(member)), symbol("..."))
    return RObject("function", (None, RObject("pairlist", [("...", symbol(""))]), body))


def family_record(family: Family) -> RObject:
    maker, link = family_call(family), call("stats::make.link", text(family.link.name))
    fields = {"family": text(family.family), "link": text(family.link.name)}
    fields |= {member: _forwarding(link, member) for member in _OF_LINK}
    fields |= {member: _forwarding(maker, member) for member in _OF_FAMILY}
    fields["initialize"] = call("eval", call("$", maker, symbol("initialize")))
    fields["dispersion"] = numbers(1.0 if family.family in ("binomial", "poisson") else np.nan)
    return noted(named_list(fields, "family"), parameter=family.parameter)


def read_family(record: RObject) -> Family:
    """By name. MASS and statmod keep their parameter among the variables of the family's functions."""
    fields, parameter = record.fields, notes(record).get("parameter")
    name, link = fields["family"].value[0], fields["link"].value[0]
    if parameter is None and name not in _STATS and fields["variance"].kind == "function":
        variables = fields["variance"].value[0].value
        if found := variables.get(".Theta") or variables.get("var.power"):
            parameter = scalar(found)
    if (family := _built_in(name, BY_POWER.get(link, link), parameter)) is None:
        raise Unsupported(f"Its family {name!r} with the link {link!r} is R code, which is never run here.")
    return family
