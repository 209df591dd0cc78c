from .answer import Verdict as Verdict
from .gathering import feed as feed
from .gathering import resize as resize
from .gathering import start as start
from .standings import Standings as Standings
