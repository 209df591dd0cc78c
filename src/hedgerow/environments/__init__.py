"""Problems to simulate. Means are always named `losses=` or `rewards=`, so neither is read as the other."""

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
