"""The step API: `Bandit` and `RestrictedBandit`."""
