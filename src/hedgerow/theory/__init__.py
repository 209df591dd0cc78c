"""What the papers reason about: the capacity of advice, bounds on regret, and feedback graphs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
