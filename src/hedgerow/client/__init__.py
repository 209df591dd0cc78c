"""A bandit in a `hedgerow serve`, with `Bandit`'s verbs. It loads neither Numba nor the service's packages."""

from hedgerow.client.client import Client

__all__ = ["Client"]
