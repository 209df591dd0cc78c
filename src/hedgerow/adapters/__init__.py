"""Adapters to other libraries: fitted models as experts, and the interfaces of river, coba and gymnasium."""
