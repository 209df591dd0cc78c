"""`Bandit`: choose an action now, and report its reward whenever it comes."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike, NDArray

from hedgerow.algorithms import Algorithm
from hedgerow.bandit.backends import Backend, MemoryBackend
from hedgerow.core import changes, configuring, serialization
from hedgerow.core.parsing import AdviceLike, Eligible
from hedgerow.core.requests import Cancellation, Outcome, OutcomeBatch, Request, RequestBatch
from hedgerow.core.settings import Missing
from hedgerow.core.types import Counts, Decision, DecisionId, Decisions, Name, Receipt
from hedgerow.data.request_frames import by_position
from hedgerow.errors import InputError
from hedgerow.files import replacing
from hedgerow.kernels.arrays import Floats
from hedgerow.verdict import Lift, Verdict
from hedgerow.verdict.result import Amount

if TYPE_CHECKING:
    import polars as pl


class Bandit:
    """A learner that picks among actions, with or without the advice of experts. Threads may share it.

    A call that raises `InputError` has changed nothing. With a `store`, any call may also raise `StorageError`.
    A setting that is left out has its default or, if the bandit is already in the store, its stored value.

    Args:
        actions: A count, or a list of names.
        experts: A count, or a list of names. Without experts, each action is its own expert.
        algorithm: An algorithm or its name. The default is `Auto`.
        seed: The seed of the draws. The default is a random one.
        bounds: The lowest and the highest reward, or loss. The default is (0, 1).
        window: How long a decision waits for its reward, in seconds or as a `timedelta`. The default is a day.
        missing: What a decision gets when its window closes: by default the "worst" reward, or a number, or "discard".
        max_pending: Past this many pending decisions, the oldest stops waiting early. The default is a million in
            memory, where that warns, and no limit in a store.
        remember: Retries and repeats are recognised among this many latest decisions, and back to the oldest
            pending one. The default is 100,000. A store recognises older ones too.
        priors: Some experts' shares of the weight at the start, by name.
        floors: Some experts' shares of the traffic, which they keep however they do, by name.
        incumbent: The expert from which the leaderboard shows differences, and the lift is measured.
        tolerance: How far short of the best an expert may be and still be good enough, in the reward's units.
            The default, "auto", is about 3% of the rewards' standard deviation.
        confidence: The confidence of the intervals and the verdict. The default is 0.95.
        explore: The share of the traffic to spend on reaching a verdict, until there is one. With the default,
            "auto", `Auto` spends what the open questions need, and other algorithms nothing.
        default_action: The action to play when every expert abstains. Without one, or if it is not eligible, the
            eligible actions are drawn evenly.
        clock: A function that gives the time in seconds. The default ignores jumps of the system's clock.
        store: A SQLite file or a PostgreSQL URL. Every call is then on disk before it returns, and processes can
            share the bandit.
        name: The bandit's name in the store. If it exists there, it is opened.

    Attributes:
        algorithm: The algorithm, with its settings.
        seed: The seed, also if it was drawn at random.

    Raises:
        InputError: An argument is invalid.
        UnsupportedError: The algorithm cannot do what the settings ask.
        ConflictError: The store has a bandit of this name with other settings.

    Example:
        >>> import hedgerow as hr
        >>> bandit = hr.Bandit(["small", "large"], ["rules", "router"])
        >>> decision = bandit.choose({"rules": "small", "router": "small"})
        >>> decision.action, bandit.update(decision.id, reward=0.8)
        ('small', 'accepted')
    """

    def __init__(
        self,
        actions: int | Iterable[Name],
        experts: int | Iterable[Name] | None = None,
        algorithm: Algorithm | type[Algorithm] | str | None = None,
        seed: int | None = None,
        *,
        bounds: tuple[float, float] | None = None,
        window: float | timedelta | None = None,
        missing: Missing | None = None,
        max_pending: int | None = None,
        remember: int | None = None,
        priors: Mapping[Any, float] | None = None,
        floors: Mapping[Any, float] | None = None,
        incumbent: Name | None = None,
        tolerance: Amount | None = None,
        confidence: float | None = None,
        explore: Amount | None = None,
        default_action: Name | None = None,
        clock: Callable[[], float] | None = None,
        store: str | os.PathLike[str] | None = None,
        name: str | None = None,
    ) -> None:
        if (store is None) != (name is None):
            raise InputError("a stored bandit needs both a store= and a name=")
        settings: dict[str, Any] = {
            "algorithm": algorithm, "seed": seed, "bounds": bounds, "window": window, "missing": missing,
            "max_pending": max_pending, "remember": remember, "priors": priors, "floors": floors,
            "incumbent": incumbent, "tolerance": tolerance, "confidence": confidence, "explore": explore,
            "default_action": default_action,
        }  # fmt: skip
        given = {setting: value for setting, value in settings.items() if value is not None}
        state = changes.new_state(actions, experts, clock=clock, **given)
        if store is None or name is None:
            self._attach(MemoryBackend(state, clock))
        else:
            # The store needs an extra, so it is imported late.
            from hedgerow.store.backend import StoredBackend
            from hedgerow.store.database import Database

            self._attach(StoredBackend(Database(store), name, clock).create(state, given))

    def choose(
        self,
        advice: AdviceLike | None = None,
        *,
        eligible: Eligible | None = None,
        id: DecisionId | None = None,
    ) -> Decision:
        """Pick an action.

        Args:
            advice: A mapping from experts to an action, to probabilities by action, or to None. An expert that is
                left out abstains. It may also be a list in the experts' order, an integer array [N] of positions
                in which -1 abstains, or a float array [N, K] in which a row of zeros abstains.
            eligible: The actions that this request may get, as names or as a Boolean mask.
            id: An id of your own. The same id with the same request gives the same decision again.

        Returns:
            The action, its probability, and the id under which to report its reward.

        Raises:
            InputError: The advice, `eligible` or the id is invalid.
            ConflictError: The id was used for a different request.
            HorizonError: The algorithm has made all the decisions that it was tuned for.
        """
        with self._backend.locked:
            return self._backend.state.decide(Request(advice, eligible, id))

    def update(self, id: DecisionId, reward: float | None = None, *, loss: float | None = None) -> Receipt:
        """Report how a decision went. Only the first report counts.

        Args:
            id: The decision's id.
            reward: A number within the bounds, where higher is better.
            loss: In place of a reward, a number within the bounds where lower is better.

        Returns:
            "accepted", "duplicate", "conflicting" or "late".

        Raises:
            InputError: The value is not a number within the bounds.
            UnknownDecisionError: No remembered decision has this id.
        """
        with self._backend.locked:
            return self._backend.state.record(Outcome(id, reward, loss))

    def cancel(self, id: DecisionId) -> Receipt:
        """Withdraw a decision that was never shown, so that it is discarded and not defaulted.

        Args:
            id: The decision's id.

        Returns:
            A receipt, as from `update`.

        Raises:
            UnknownDecisionError: No remembered decision has this id.
        """
        with self._backend.locked:
            return self._backend.state.record(Cancellation(id))

    def choose_many(
        self,
        advice: Iterable[AdviceLike] | NDArray[Any] | int,
        *,
        eligible: Sequence[Eligible | None] | NDArray[Any] | None = None,
        ids: Sequence[DecisionId] | None = None,
    ) -> Decisions:
        """Pick an action for each row, as `choose` would in turn.

        Args:
            advice: A list, an array or a frame with a row for each decision. Without experts, it is a count.
            eligible: Each row's eligible actions, or None for a row that allows all.
            ids: Each row's id.

        Returns:
            The decisions, as arrays.

        Raises:
            InputError: A row is invalid, as for `choose`. No row is decided, and the message names that one.

        Example:
            >>> import hedgerow as hr
            >>> bandit = hr.Bandit(["small", "large"], ["rules"])
            >>> decisions = bandit.choose_many([{"rules": "small"}, {"rules": "large"}])
            >>> bandit.update_many(decisions.ids, rewards=decisions.actions == "large")
            ['accepted', 'accepted']
        """
        batch = RequestBatch(advice, by_position(eligible), by_position(ids))
        with self._backend.locked:
            return self._backend.state.decide_many(batch)

    def update_many(
        self, ids: Iterable[DecisionId], rewards: ArrayLike | None = None, *, losses: ArrayLike | None = None
    ) -> list[Receipt]:
        """Report how several decisions went, as `update` would in turn.

        Args:
            ids: The decisions' ids.
            rewards: A reward for each id.
            losses: In place of rewards, a loss for each id.

        Returns:
            A receipt for each id.

        Raises:
            InputError: An id is unknown or a value is invalid. Nothing is learned, and the message names the row.
        """
        ids = list(ids) if isinstance(ids, Iterator) else ids  # A generator may itself call the bandit.
        with self._backend.locked:
            return self._backend.state.record_many(OutcomeBatch(ids, rewards, losses))

    def warm_start(
        self, log: Any, policies: Any = None, *, advice: Any = None, **reading: Any
    ) -> dict[str, int]:
        """Learn from logged decisions. The leaderboard goes on counting live decisions only.

        Args:
            log: A log, as `evaluate` takes it, or a dict of columns.
            policies: Each expert's policy, as `evaluate` takes them. The default is the column of its name.
            advice: A second table of advice, or an array [T, N] or [T, N, K].
            **reading: The options of `evaluate` that say how to read the log.

        Returns:
            How many rows were "learned", and how many were skipped for each reason.

        Raises:
            InputError: The log cannot be read, or has a bad row. Nothing is learned.
            UnsupportedError: The algorithm cannot learn from another policy's choices.
        """
        from hedgerow.core.warm_start import warm_start

        with self._backend.locked:
            self._backend.allow_long_work()
            return warm_start(self._backend.state, log, policies, advice, **reading)

    def add_expert(self, name: Name, *, prior: float | None = None, floor: float = 0.0) -> None:
        """Add an expert, or bring a retired one back with the weight that it had.

        Args:
            name: The expert's name.
            prior: A new expert's share of the weight. The default is an even share.
            floor: The share of the traffic that it keeps however it does.

        Raises:
            ConflictError: An active expert has this name.
            UnsupportedError: The algorithm takes no new experts, priors or floors.
        """
        with self._backend.locked:
            changes.add_expert(self._backend.state, name, prior, floor)

    def retire_expert(self, name: Name) -> None:
        """Ignore an expert's advice from now on. Its pending decisions are still learned.

        Args:
            name: The expert's name.

        Raises:
            InputError: There is no such expert, or it is the last active one.
        """
        with self._backend.locked:
            changes.retire_expert(self._backend.state, name)

    def add_action(self, name: Name) -> None:
        """Add an action, or bring a retired one back.

        Args:
            name: The action's name.

        Raises:
            ConflictError: An active action has this name.
            UnsupportedError: The algorithm takes no new actions.
        """
        with self._backend.locked:
            changes.add_action(self._backend.state, name)

    def retire_action(self, name: Name) -> None:
        """Never play an action again. Its pending decisions are still learned.

        Args:
            name: The action's name.

        Raises:
            InputError: There is no such action, or it is the last active one.
        """
        with self._backend.locked:
            changes.retire_action(self._backend.state, name)

    def set_floor(self, name: Name, share: float) -> None:
        """Reserve a share of the traffic for an expert.

        Args:
            name: The expert, or the action if there are no experts.
            share: Its share. All the floors must sum to less than 1.

        Raises:
            InputError: There is no such expert, or the share is out of range.
            UnsupportedError: The algorithm takes no floors.
        """
        with self._backend.locked:
            changes.set_floor(self._backend.state, name, share)

    def set_explore(self, share: Amount) -> None:
        """Change the `explore` setting.

        Args:
            share: The share of the traffic, up to 0.95, to spend on reaching a verdict, or "auto".

        Raises:
            InputError: The share is out of range.
            UnsupportedError: The algorithm cannot explore for a verdict.
        """
        with self._backend.locked:
            changes.set_explore(self._backend.state, share)

    def configure(
        self,
        *,
        window: float | timedelta | None = None,
        missing: Missing | None = None,
        incumbent: Name | None = None,
        tolerance: Amount | None = None,
        confidence: float | None = None,
        explore: Amount | None = None,
        floors: Mapping[Any, float] | None = None,
    ) -> None:
        """Change settings, keeping what was learned. One that is left out stays as it is.

        Args:
            window: How long a decision waits for its reward. It also applies to those that are pending.
            missing: What a decision gets when its window closes. It also applies to those that are pending.
            incumbent: The expert from which the leaderboard shows differences, and the lift is measured.
            tolerance: How far short of the best is good enough.
            confidence: The confidence of the intervals and the verdict.
            explore: The share of the traffic to spend on reaching a verdict, or "auto".
            floors: Experts' shares of the traffic, by name. They replace all the old ones, so {} removes them.

        Raises:
            InputError: A setting is invalid. None is changed.
            UnsupportedError: The algorithm takes no floors, or cannot explore for a verdict.
        """
        with self._backend.locked:
            configuring.configure(
                self._backend.state, floors, window=window, missing=missing, incumbent=incumbent,
                tolerance=tolerance, confidence=confidence, explore=explore,
            )  # fmt: skip

    @property
    def actions(self) -> list[Name]:
        """The actions' names, in the order of arrays. Retired ones keep their places."""
        with self._backend.reading() as state:
            return list(state.actions.names)

    @property
    def experts(self) -> list[Name] | None:
        """The experts' names, in the order of arrays, or None. Retired ones keep their places."""
        with self._backend.reading() as state:
            return list(state.experts.names) if state.experts else None

    @property
    def weights(self) -> Floats:
        """The learner's distribution over the experts, or over the actions if there are none, before floors."""
        with self._backend.reading() as state:
            return state.weights()

    @property
    def counts(self) -> Counts:
        """The number of decisions by what became of them, and the number of repeated reports by their receipt."""
        with self._backend.reading() as state:
            return state.counts()

    def leaderboard(
        self, *, incumbent: Name | None = None, confidence: float | None = None
    ) -> "pl.DataFrame":
        """Estimate each expert's mean reward, or its mean loss if losses are reported.

        The intervals hold together and at all times, so you may look as often as you like.

        Args:
            incumbent: The expert from which to show differences, in place of the bandit's own.
            confidence: The intervals' confidence, in place of the bandit's own.

        Returns:
            A Polars frame with a row for each expert, best first. docs/leaderboard.md describes the columns.

        Raises:
            InputError: An argument is invalid.
            UnsupportedError: The algorithm does not know the probabilities with which it plays.
        """
        with self._backend.reading(slow=True) as state:
            position, board = state.incumbent(incumbent), state.leaderboard(confidence)
        return board.table(position)

    def verdict(self, *, tolerance: Amount | None = None, confidence: float | None = None) -> Verdict:
        """Say which expert is best, or good enough, or why that cannot be told yet.

        Args:
            tolerance: How far short of the best is good enough, in place of the bandit's own.
            confidence: The verdict's confidence, in place of the bandit's own.

        Returns:
            The verdict, which prints as a sentence.

        Raises:
            InputError: An argument is invalid.
            UnsupportedError: The algorithm does not know the probabilities with which it plays.
        """
        with self._backend.reading(slow=True) as state:
            settings, position, board = state.settings, state.incumbent(), state.leaderboard(confidence)
        return board.verdict(settings.tolerance if tolerance is None else tolerance, position)

    def lift(self, incumbent: Name | None = None, *, confidence: float | None = None) -> Lift:
        """Estimate what the traffic has earned over following the incumbent.

        Args:
            incumbent: The expert to compare with, in place of the bandit's own.
            confidence: The interval's confidence, in place of the bandit's own.

        Returns:
            The gain for each decision, with an interval, and in total. It prints as a sentence.

        Raises:
            InputError: There is no incumbent, or an argument is invalid.
            UnsupportedError: The algorithm does not know the probabilities with which it plays.
        """
        with self._backend.reading(slow=True) as state:
            position, board = state.incumbent(incumbent), state.leaderboard(confidence)
        return board.lift(position)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, pending decisions included. A crash leaves the old file or the new one.

        Args:
            path: The file to write.

        Raises:
            InputError: `path` is a folder, or its folder does not exist.
        """
        with self._backend.reading(slow=True) as state, replacing(path) as file:
            serialization.write(state, file)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, clock: Callable[[], float] | None = None) -> Self:
        """Read a saved bandit, which this release or any earlier one wrote.

        Args:
            path: The file that `save` wrote.
            clock: A clock, as for the constructor.

        Returns:
            A bandit in memory that goes on as the saved one would have. A subclass's `__init__` is not called.

        Raises:
            StorageError: The file is damaged, or comes from a newer release.
        """
        return cls._on(MemoryBackend.load, path, clock)

    @classmethod
    def open(
        cls, store: str | os.PathLike[str], name: str, *, clock: Callable[[], float] | None = None
    ) -> Self:
        """Open a stored bandit, whatever its settings.

        Args:
            store: A SQLite file or a PostgreSQL URL.
            name: The bandit's name there.
            clock: A clock, as for the constructor.

        Returns:
            A bandit whose every call is on disk before it returns. A subclass's `__init__` is not called.

        Raises:
            InputError: There is no such store, or no bandit of this name in it.
            StorageError: The store is damaged, comes from a newer release, or cannot be reached.
        """
        from hedgerow.store.backend import StoredBackend

        return cls._on(StoredBackend.open, store, name, clock)

    @classmethod
    def _on(cls, make_backend: Callable[..., Backend], *arguments: Any) -> Self:
        """Return a bandit whose state exists already, so that there are no settings to pass to `__init__`."""
        return cls._attach(object.__new__(cls), make_backend(*arguments))

    def _attach(self, backend: Backend) -> Self:
        self._backend, self.algorithm, self.seed = backend, backend.state.algorithm, backend.state.seed
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a bandit in memory is independent. A copy of a stored one is another handle on it."""
        of_subclass = {name: it for name, it in vars(self).items() if name not in ("_backend", "algorithm")}
        return self._on, self._backend.recipe(), of_subclass

    def __repr__(self) -> str:
        return f"<Bandit{self._backend.describe()}>"
