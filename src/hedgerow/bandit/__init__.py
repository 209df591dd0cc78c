"""The step API: names, pending decisions and validation around the compiled engine."""

import lazy_loader

# Lazily, so that the HTTP client can use `decision` without loading Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
