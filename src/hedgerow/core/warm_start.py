"""Learning from a log before going live."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.names import NameIndex
from hedgerow.core.offline import Rows, learn_rows
from hedgerow.core.state import BanditState
from hedgerow.data.logs.advice import advised_batches
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.options import LogOptions
from hedgerow.data.logs.selection import PolicySelector
from hedgerow.data.logs.sources import open_log
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.advice import ASLEEP

Advised = Iterator[tuple[Batch, NDArray[Any]]]


def warm_start(
    state: BanditState, log: Any, policies: Any = None, advice: Any = None, **reading: Any
) -> dict[str, int]:
    """Do the work of `Bandit.warm_start`. If any row is refused, the learner is left as it was."""
    if not state.algorithm.takes_warm_start:
        name = type(state.algorithm).__name__
        raise UnsupportedError(
            f"{name} learns only from its own choices; Auto and Adaptive take a warm start"
        )
    state.close_windows()
    experts, actions = state.experts, state.actions
    if experts is None and not (policies is None and advice is None):
        raise InputError("this bandit has no experts, so it takes no advice")
    if isinstance(advice, np.ndarray) and policies is None:
        policies, advice = advice, None
    counted = actions.names == list(range(len(actions)))
    reading.setdefault("bounds", state.settings.bounds)
    options = LogOptions(actions=len(actions) if counted else actions.names, **reading)
    source = open_log(log, options, advice)
    if experts is None:
        rows: Advised = ((batch, np.zeros((len(batch), 0), np.int64)) for batch in source.batches())
    else:
        rows = _by_position(source, _policies_by_position(policies, experts, actions), experts)
    return {"learned": learn_rows(state, _weighted(source, rows, len(actions))), **source.skipped}


def _policies_by_position(policies: Any, experts: NameIndex, actions: NameIndex) -> dict[int, Any]:
    if policies is None:
        return {i: str(name) for i, name in enumerate(experts.names) if not experts.retired[i]}
    if isinstance(policies, Mapping):
        return {experts.position(name): policy for name, policy in policies.items()}
    if isinstance(policies, list | tuple) and all(isinstance(name, str) for name in policies):
        return {experts.position(name): name for name in policies}
    if not isinstance(policies, np.ndarray) or policies.shape[1:2] != (len(experts),):
        raise InputError(f"give the advice by expert, or as an array with {len(experts)} columns")
    if policies.ndim == 2 and policies.dtype.kind in "iu" and not actions.has_numbers:
        if policies.size and not ASLEEP <= policies.min() <= policies.max() < len(actions):
            raise InputError(f"advice must be an action from 0 to {len(actions) - 1}, or -1 to abstain")
        policies = np.array([*actions.names, None], object)[policies]
    return {i: policies[:, i] for i in range(len(experts))}


def _by_position(log: Log, policies: dict[int, Any], experts: NameIndex) -> Advised:
    """Yield the advice of all the experts, among whom those without a policy abstain."""
    chosen = PolicySelector(log).select({experts.names[i]: policy for i, policy in policies.items()})
    if partial := [name for name, policy in chosen.items() if policy.partial]:
        raise InputError(
            f"a warm start needs all of {partial[0]!r}'s advice, not just the played action's share"
        )
    for batch, some in advised_batches(log, chosen):
        shape = (len(some), len(experts), *some.shape[2:])
        everyone = np.zeros(shape) if some.ndim == 3 else np.full(shape, ASLEEP)
        everyone[:, list(policies)] = some
        yield batch, everyone


def _weighted(log: Log, rows: Advised, actions: int) -> Iterator[Rows]:
    (worst, best), learned = log.bounds, 0
    for batch, given in rows:
        # One huge weight would slow the learner for good, so none may exceed the noise of the rows before it.
        heaviest = 2 * actions + np.sqrt(learned + np.arange(len(batch))) / 4
        probabilities = np.maximum(batch.rows["probability"].to_numpy(), 1 / heaviest)
        losses = ((best - batch.rows["reward"].to_numpy()) / (best - worst)).clip(0, 1)
        yield given, batch.rows["code"].to_numpy().astype(np.int64), probabilities, losses
        learned += len(batch)
