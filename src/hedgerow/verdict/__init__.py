"""Which expert is best, and how sure that is: `start` the evidence, `feed` it, and read its `Leaderboard`."""

import lazy_loader

# Lazily, so that the HTTP client can use `answer` without loading Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
