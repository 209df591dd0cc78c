"""The quantities that the papers reason about: the capacity of advice, regret bounds and feedback graphs.

In the shapes of arrays, T is the number of rounds, N of experts and K of actions.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
