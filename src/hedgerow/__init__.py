"""Bandits with expert advice: do as well as your best policy, and learn which it is."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed once, in __init__.pyi, and imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
