"""Creating a state, changing its experts, actions and settings, and replaying its events."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from hedgerow import checks
from hedgerow.algorithms import as_algorithm
from hedgerow.core import events
from hedgerow.core.configuring import configure
from hedgerow.core.names import NameIndex
from hedgerow.core.offline import learn_rows
from hedgerow.core.priors import Shares, floors_for, priors_for, with_new_expert
from hedgerow.core.settings import Settings
from hedgerow.core.state import BanditState, Clock
from hedgerow.core.types import Name, Receipt
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.verdict.result import Amount
from hedgerow.verdict.settings import checked_explore
from hedgerow.verdict.trial import reopen, reopen_all


def new_state(
    actions: Any,
    experts: Any = None,
    algorithm: Any = None,
    seed: int | None = None,
    *,
    priors: Shares = None,
    floors: Shares = None,
    clock: Clock | None = None,
    **settings: Any,
) -> BanditState:
    """Check the arguments of `Bandit`, and return a state that has made no decision."""
    algorithm, checked = as_algorithm(algorithm), Settings(**settings)
    if algorithm.full_information:
        raise UnsupportedError(
            f"{type(algorithm).__name__} needs every action's outcome, and a Bandit sees only the one "
            "played: use Exp4 here, or run it in simulate or replay"
        )
    experts, actions = None if experts is None else NameIndex("expert", experts), NameIndex("action", actions)
    weighed = experts or actions
    weights = priors_for(algorithm, weighed, priors)
    state = BanditState(actions, experts, algorithm, checked_seed(seed), checked, weights, clock)
    configure(state, floors=floors or None)
    return state


def checked_seed(seed: int | None) -> int:
    return secrets.randbits(63) if seed is None else checks.whole("seed", seed, 0, 2**64 - 1)


def add_expert(state: BanditState, name: Name, prior: float | None = None, floor: float = 0.0) -> None:
    old, driver = experts_of(state), state.driver
    experts, name = old.with_member(name), old.checked(name)
    floors = floors_for(state.algorithm, experts, {name: floor}, driver.engine.sampler.floors)
    if len(experts) > len(old):
        grow(state, len(experts), len(state.actions), prior)
    elif prior is not None:
        raise InputError(f"{name!r} comes back with the weight that it had, so it takes no prior")
    driver.set_floors(floors)
    driver.set_retired(experts.retired)
    state.set_names(state.actions, experts)
    change_line_up(state, experts.position(name))
    state.emit(events.ExpertAdded(name, None if prior is None else float(prior), float(floor)))


def retire_expert(state: BanditState, name: Name) -> None:
    experts = experts_of(state)
    name = experts.retire(name)
    state.driver.set_retired(experts.retired)
    state.driver.set_floors(
        floors_for(state.algorithm, experts, {name: 0}, state.driver.engine.sampler.floors)
    )
    state.review_next()
    state.emit(events.ExpertRetired(name))


def add_action(state: BanditState, name: Name) -> None:
    if len(actions := state.actions.with_member(name)) > len(state.actions):
        grow(state, len(state.experts or actions), len(actions), None)
    state.set_names(actions, state.experts)
    change_line_up(state, None if state.experts else actions.position(name))
    state.emit(events.ActionAdded(actions.checked(name)))


def retire_action(state: BanditState, name: Name) -> None:
    state.emit(events.ActionRetired(state.actions.retire(name)))
    state.set_names(state.actions, state.experts)
    if state.experts:
        change_line_up(state, None)
    state.review_next()


def set_floor(state: BanditState, name: Name, share: float) -> None:
    name, old = state.weighed.names[state.weighed.position(name)], state.driver.engine.sampler.floors
    state.driver.set_floors(floors_for(state.algorithm, state.weighed, {name: share}, old))
    state.emit(events.FloorSet(name, float(share)))


def set_explore(state: BanditState, share: Amount) -> None:
    configure(state, explore=checked_explore(share))


def experts_of(state: BanditState) -> NameIndex:
    if state.experts is None:
        raise InputError("this bandit has no experts; add or retire actions instead")
    return state.experts


def grow(state: BanditState, experts: int, actions: int, prior: float | None) -> None:
    """Make room for one more expert or action. Without experts, a new action is a new expert too."""
    problem = replace(old := state.driver.problem, experts=experts, actions=actions)
    if experts > old.experts:
        priors = with_new_expert(state.algorithm, old.prior_weights, state.weighed, prior)
        problem = replace(problem, priors=priors)
    state.close_windows()  # A look may have closed them already, and that must make no difference.
    state.driver.grow(problem, state.weighed.retired)


def change_line_up(state: BanditState, joining: int | None) -> None:
    """Reopen the verdict for an expert that joins or comes back, or else for all, whose actions have changed."""
    tracker = state.driver.tracker
    state.close_windows()
    tracker.catch_up(state.driver.engine.ledger)
    tracker.preview = None
    if joining is None:
        reopen_all(tracker.evidence, state.decisions)
    else:
        reopen(tracker.evidence, joining, state.decisions - tracker.counted)
    state.review_next()


CHANGES: dict[type[events.Event], Callable[..., object]] = {
    events.ExpertAdded: add_expert,
    events.ExpertRetired: retire_expert,
    events.ActionAdded: add_action,
    events.ActionRetired: retire_action,
    events.FloorSet: set_floor,
    events.ExploreSet: set_explore,
    events.Configured: configure,
    events.RowsLearned: learn_rows,
}


def replay(state: BanditState, event: events.Event) -> list[Receipt]:
    """Make the change that `event` describes, and return the receipts of any outcomes in it."""
    receipts = []
    if isinstance(event, events.DecisionsMade):
        answers = event.actions, event.probabilities
        state.decide_parsed(event.advice, event.eligible, event.ids, answers, event.distributions)
    elif isinstance(event, events.OutcomesRecorded):
        receipts = state.record_parsed(event.numbers, event.losses, event.in_losses)
        state.note_repeats(event.repeats, event.late)
    else:
        CHANGES[type(event)](state, **msgspec.structs.asdict(event))
    return receipts
