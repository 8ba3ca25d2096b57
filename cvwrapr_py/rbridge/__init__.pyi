from .checking import cross_check as cross_check  # not in R
from .learner import r_learner as r_learner  # not in R
from .session import RError as RError
from .session import RUnavailable as RUnavailable
from .session import RWarning as RWarning
from .session import from_r as from_r  # not in R
from .session import to_r as to_r  # not in R
