from .bandit import Bandit as Bandit
from .decision import Counts as Counts
from .decision import Decision as Decision
from .decision import Decisions as Decisions
from .decision import Receipt as Receipt
