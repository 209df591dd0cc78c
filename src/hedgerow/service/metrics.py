"""What the service tells Prometheus."""

from collections.abc import Collection, Mapping

import msgspec
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
ANSWERS = ("duplicate", "conflicting", "late", "unknown", "invalid")
OUTCOMES = ("rewarded", "defaulted", "discarded")
# Each family has a type, a description, and the count that each of its samples shows, by the sample's labels.
# The bandit's own label goes between the braces.
FAMILIES = {
    "up": ("gauge", "Whether it can be read.", {"{}": "up"}),
    "pending": ("gauge", "Decisions awaiting a reward.", {"{}": "pending"}),
    "decisions_total": ("counter", "Decisions made.", {"{}": "decisions"}),
    "cancelled_total": ("counter", "Decisions withdrawn.", {"{}": "cancelled"}),
    "evicted_total": ("counter", "Decisions closed early to make room.", {"{}": "evicted"}),
    "outcomes_total": (
        "counter",
        "Decisions closed, by how.",
        {f'{{}},outcome="{it}"': it for it in OUTCOMES},
    ),
    "rewards_total": (
        "counter",
        "Rewards received, by their answer.",
        {'answer="accepted",{}': "rewarded"} | {f'answer="{it}",{{}}': it for it in ANSWERS},
    ),
}


class Metrics:
    """This server's own figures. The bandits' counts are the store's, and the same on every server."""

    def __init__(self) -> None:
        self._own = CollectorRegistry()
        ProcessCollector(registry=self._own)
        labels = ("method", "route", "status")
        self.seconds = Histogram(
            "hedgerow_request_seconds", "Time to answer.", labels, buckets=SECONDS, registry=self._own
        )
        self.shared = Histogram(
            "hedgerow_transaction_requests",
            "Requests that shared a transaction.",
            buckets=(1, 4, 16, 64, 256),
            registry=self._own,
        )
        # The library takes a tenth of a second to write a thousand bandits, so their lines are made here and kept.
        self._lines: dict[tuple[str, bytes | None], list[str]] = {}

    def exposition(self, counts: Mapping[str, bytes | None], failing: Collection[str]) -> bytes:
        """Return the text for Prometheus, given each bandit's counts as the store has them."""
        keys = (counts | dict.fromkeys(failing)).items()  # type: ignore[operator]
        lines = self._lines = {key: self._lines.get(key) or samples(*key) for key in keys}
        parts = []
        for column, (family, (kind, description, _)) in enumerate(FAMILIES.items()):
            parts.append(f"# HELP hedgerow_{family} {description}\n# TYPE hedgerow_{family} {kind}\n")
            parts += [of_bandit[column] for of_bandit in lines.values()]
        return generate_latest(self._own) + "".join(parts).encode()


def samples(name: str, packed: bytes | None) -> list[str]:
    """Return a bandit's lines for each family. A name is printable, so only two characters need escaping."""
    counts = {"up": 0} if packed is None else msgspec.msgpack.decode(packed) | {"up": 1}
    bandit = 'bandit="{}"'.format(name.replace("\\", "\\\\").replace('"', '\\"'))
    return [
        "".join(
            f"hedgerow_{family}{{{labels.format(bandit)}}} {counts[count]}.0\n"
            for labels, count in shown.items()
            if count in counts
        )
        for family, (_, _, shown) in FAMILIES.items()
    ]
