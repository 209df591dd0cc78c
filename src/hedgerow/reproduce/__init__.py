"""Experiments that test the papers' claims.

`CLAIMS` maps each claim's name to a function that takes a `Size` and returns a `Finding`. Each function also
accepts the learner to test, so that a broken learner can show that the experiment is able to fail. `QUICK`
and `FULL` are the sizes that `hedgerow reproduce` uses.

Example:
    >>> CLAIMS["lemma-a.1"](Size(seeds=2)).holds
    True
"""

from collections.abc import Callable

from hedgerow.reproduce.agreement import capacity_bound
from hedgerow.reproduce.findings import FULL, QUICK, Finding, Size
from hedgerow.reproduce.lemma import lemma_a1
from hedgerow.reproduce.lower_bounds import restricted_lower_bound, standard_lower_bound
from hedgerow.reproduce.upper_bounds import exp3_bound, worst_case_bound

__all__ = ["CLAIMS", "FULL", "QUICK", "Finding", "Size"]

CLAIMS: dict[str, Callable[[Size], Finding]] = {
    "exp3": exp3_bound,
    "theorem-3.1": worst_case_bound,
    "theorem-4.1": capacity_bound,
    "theorem-5.1": restricted_lower_bound,
    "conjecture": standard_lower_bound,
    "lemma-a.1": lemma_a1,
}
