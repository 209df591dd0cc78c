"""Which expert is best, and how sure that is: `start` the evidence, `feed` it, and read its `Standings`."""

from hedgerow.verdict.gathering import feed, resize, start
from hedgerow.verdict.ruling import Verdict
from hedgerow.verdict.standings import Standings

__all__ = ["Standings", "Verdict", "feed", "resize", "start"]
