"""The HTTP decision service. docs/service.md states its contract."""

from importlib.util import find_spec

from hedgerow.errors import MissingExtraError

if not all(map(find_spec, ("prometheus_client", "sqlalchemy", "starlette", "uvicorn"))):
    raise MissingExtraError("The service", "serve")
