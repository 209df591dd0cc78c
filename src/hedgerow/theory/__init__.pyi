from . import bounds as bounds
from .capacity import Capacity as Capacity
from .capacity import chi_squared as chi_squared
from .capacity import disagreement as disagreement
from .graphs import CliqueGraph as CliqueGraph
from .graphs import GraphLearner as GraphLearner
