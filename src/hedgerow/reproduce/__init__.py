"""The papers' claims as experiments, a file each. Each takes the learner to try, and each verdict can fail."""

from collections.abc import Callable

from hedgerow.reproduce.agreement import falling_with_capacity
from hedgerow.reproduce.findings import FULL, QUICK, Finding, Size
from hedgerow.reproduce.lemma import lemma_a1
from hedgerow.reproduce.lower_bounds import restricted_lower_bound, standard_lower_bound
from hedgerow.reproduce.upper_bounds import exp3_bound, worst_case_bound

__all__ = ["CLAIMS", "FULL", "QUICK", "Finding", "Size"]

CLAIMS: dict[str, Callable[[Size], Finding]] = {
    "exp3": exp3_bound,
    "theorem-3.1": worst_case_bound,
    "theorem-4.1": falling_with_capacity,
    "theorem-5.1": restricted_lower_bound,
    "conjecture": standard_lower_bound,
    "lemma-a.1": lemma_a1,
}
