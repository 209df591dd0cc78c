"""Every verb of the two clients, written once as a coroutine."""

from hedgerow.client.verbs.changing import ChangingVerbs
from hedgerow.client.verbs.choosing import ChoosingVerbs
from hedgerow.client.verbs.reading import ReadingVerbs
from hedgerow.client.verbs.reporting import ReportingVerbs


class Verbs(ChoosingVerbs, ReportingVerbs, ChangingVerbs, ReadingVerbs):
    """All the verbs. `AsyncClient` inherits them, and `Client` runs each one to its end."""
