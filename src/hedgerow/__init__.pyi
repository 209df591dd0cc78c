from . import environments as environments
from . import errors as errors
from .algorithms.adaptive import Adaptive as Adaptive
from .algorithms.base import Algorithm as Algorithm
from .algorithms.doubling_qftrl import DoublingQFTRL as DoublingQFTRL
from .algorithms.even_split import EvenSplit as EvenSplit
from .algorithms.exp3 import Exp3 as Exp3
from .algorithms.exp4 import Exp4 as Exp4
from .algorithms.exp4_ix import Exp4IX as Exp4IX
from .algorithms.hedge import Hedge as Hedge
from .algorithms.qftrl import QFTRL as QFTRL
from .algorithms.thompson import Thompson as Thompson
from .algorithms.tsallis_inf import TsallisINF as TsallisINF
from .bandit import Bandit as Bandit
from .bandit import Decision as Decision
from .bandit import Decisions as Decisions
from .bandit import Receipt as Receipt
from .errors import HedgerowError as HedgerowError
from .evaluation.results import Evaluation as Evaluation
from .evaluation.run import evaluate as evaluate
from .kernels.jit import compiled as compiled
from .simulation.results import Results as Results
from .simulation.simulate import simulate as simulate
from .verdict import Verdict as Verdict

__version__: str
