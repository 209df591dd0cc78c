"""Teaching the learner the rows of a log, once they have been read."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from hedgerow.algorithms.state import arrays_in
from hedgerow.core.events import RowsLearned
from hedgerow.core.state import BanditState
from hedgerow.kernels.advice import PICKED, SOFT
from hedgerow.kernels.arrays import Floats, Integers
from hedgerow.kernels.offline import learn_offline
from hedgerow.kernels.rounds import new_rounds
from hedgerow.kernels.sampler import new_sampler

Rows = tuple[NDArray[Any], Integers, Floats, Floats]  # These are advice, actions, probabilities and losses.
MAX_JOURNALLED_BYTES = 2**26


def learn_rows(state: BanditState, batches: Iterable[Rows]) -> int:
    """Learn every row, or none if `batches` raises an error. Return how many there were."""
    problem, engine, learned, size = state.driver.problem, state.driver.engine, 0, 0
    memo, sampler = state.algorithm.memo_size(problem), new_sampler(0, problem.experts, problem.actions)
    learner, kept = state.algorithm.offline_learner(engine.learner), list[Rows]()
    backup = [(array, array.copy()) for _, array in arrays_in(engine.learner)]
    try:
        for rows in batches:
            scratch = new_rounds(
                1, 0, problem.experts, problem.actions, memo, SOFT if rows[0].ndim == 3 else PICKED
            )
            learn_offline(learner, scratch, sampler, engine.retired, *rows)
            learned, size = learned + len(rows[0]), size + sum(column.nbytes for column in rows)
            if state.events is not None and size <= MAX_JOURNALLED_BYTES:
                kept.append(rows)
    except BaseException:
        for array, before in backup:
            array[...] = before
        raise
    state.emit(RowsLearned(kept if size <= MAX_JOURNALLED_BYTES else None))
    return learned
