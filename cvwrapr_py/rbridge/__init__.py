"""Calls into R, through rpy2. It imports without either, and says how to get them when called."""

from cvwrapr_py.rbridge.checking import cross_check
from cvwrapr_py.rbridge.learner import r_learner
from cvwrapr_py.rbridge.session import RError, RUnavailable, RWarning, from_r, to_r

__all__ = ["RError", "RUnavailable", "RWarning", "cross_check", "from_r", "r_learner", "to_r"]
