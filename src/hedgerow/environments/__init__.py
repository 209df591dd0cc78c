"""Problems to run algorithms on with `simulate`.

In the shapes of arrays, T is the number of rounds, N of experts and K of actions. Outcomes are always passed
by keyword, as `losses=` or `rewards=`, so that one is never mistaken for the other. Both lie in [0, 1].
"""

from hedgerow.environments.adversary import Adversary
from hedgerow.environments.base import Environment
from hedgerow.environments.bernoulli import Bernoulli, Switching
from hedgerow.environments.cliques import Cliques, PlantedExpert
from hedgerow.environments.experts import Experts
from hedgerow.environments.sticky import StickyAdvice
from hedgerow.environments.table import Table

__all__ = [
    "Adversary",
    "Bernoulli",
    "Cliques",
    "Environment",
    "Experts",
    "PlantedExpert",
    "StickyAdvice",
    "Switching",
    "Table",
]
