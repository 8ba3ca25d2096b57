"""R's cvwrapr and glmnet in Python: the same digits from the same seed."""

import lazy_loader

__version__ = "0.3.0"

# The names are listed in __init__.pyi. They load on first use, since numba and pandas are slow to import.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("caret", "estimators", "rbridge")]
