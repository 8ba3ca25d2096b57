"""Calls into R, through rpy2. It imports without either, and says how to get them when called."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
