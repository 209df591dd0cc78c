from .accumulate import feed as feed
from .accumulate import resize as resize
from .accumulate import start as start
from .leaderboard import Leaderboard as Leaderboard
from .result import Verdict as Verdict
