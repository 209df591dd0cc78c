from .accumulate import resize as resize
from .accumulate import shaped_like as shaped_like
from .accumulate import start as start
from .leaderboard import Leaderboard as Leaderboard
from .logged import feed as feed
from .result import Lift as Lift
from .result import Verdict as Verdict
