"""The quantities that the papers reason about: the capacity of advice, and bounds on regret."""
