from durable.conftest import cluster, postgresql, sqlite, store

__all__ = ["cluster", "postgresql", "sqlite", "store"]
