"""Bandits with expert advice: do as well as your best policy, and learn which it is."""

__version__ = "0.1.0"
