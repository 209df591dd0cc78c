"""The HTTP client of `hedgerow serve`. It loads neither Numba nor the service's packages."""

from hedgerow.client.client import Client

__all__ = ["Client"]
