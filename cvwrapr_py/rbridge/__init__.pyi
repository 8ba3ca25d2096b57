from .checking import cross_check as cross_check
from .learner import r_learner as r_learner
from .session import RError as RError
from .session import RUnavailable as RUnavailable
from .session import RWarning as RWarning
from .session import from_r as from_r
from .session import to_r as to_r
