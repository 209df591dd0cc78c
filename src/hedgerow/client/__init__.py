"""The HTTP clients of `hedgerow serve`. They load neither Numba nor the service's packages."""

from hedgerow.client.async_client import AsyncClient
from hedgerow.client.client import Client

__all__ = ["AsyncClient", "Client"]
