"""Advice and eligibility in every form that callers use, as arrays for the engine."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import checks
from hedgerow.core.names import NameIndex
from hedgerow.data.request_frames import FrameReader, Members, plain_row
from hedgerow.errors import InputError
from hedgerow.kernels.advice import ASLEEP
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.validate import faulty_rows

AdviceLike = Mapping[Any, Any] | Sequence[Any] | NDArray[Any]
Eligible = Iterable[Any] | NDArray[Any]

INT64 = np.dtype(np.int64)
NO_ADVICE = np.zeros(0, np.int64)
EVERYONE = np.zeros(0, np.bool_)  # the mask that excludes nothing


class RequestParser:
    """Advice becomes int64 [N] or float64 [N, K], contiguous. The engine checks the values in an array."""

    def __init__(self, experts: NameIndex | None, actions: NameIndex) -> None:
        self.experts, self.actions = experts, actions
        self.pick_of = {**actions.positions, None: ASLEEP}.__getitem__
        self.picks_shape = (len(experts or ()),)
        self.shares_shape = (len(experts or ()), len(actions))
        self.allowed = ~actions.retired if actions.retired.any() else EVERYONE
        self.frames = FrameReader(self.members)

    def members(self) -> Members:
        return self.experts.names if self.experts else [], self.actions.names

    def advice(self, given: Any) -> NDArray[Any]:
        if self.experts is None:
            if given is not None:
                raise InputError("this bandit has no experts, so it takes no advice")
            return NO_ADVICE
        if type(given) is np.ndarray:
            if given.dtype is INT64 and given.shape == self.picks_shape:
                return np.ascontiguousarray(given)
            if given.shape == self.shares_shape and given.dtype.kind in "fiub":
                return np.ascontiguousarray(given, np.float64)
            if given.shape == self.picks_shape and given.dtype.kind in "iu":
                return positions(given)
            if given.dtype.kind not in "OU":
                shapes = f"integers {list(self.picks_shape)} or probabilities {list(self.shares_shape)}"
                raise InputError(
                    f"an array of advice must be {shapes}, not {given.dtype} {list(given.shape)}"
                )
        opinions = self.opinions(given, self.experts)
        try:
            return np.fromiter(map(self.pick_of, opinions), np.int64, len(opinions))
        except (KeyError, TypeError):
            return self.mixed(opinions, self.experts)

    def opinions(self, given: Any, experts: NameIndex) -> list[Any]:
        """What each expert said, in order; None for those that a mapping leaves out."""
        if type(given) is dict and list(given) == experts.names:
            return list(given.values())
        if type(given) is not dict and type(given) is not list:
            given = plain_row(given)
        if hasattr(given, "items"):
            opinions = [None] * len(experts)
            for name, opinion in given.items():
                opinions[experts.position(name)] = opinion
            return opinions
        if isinstance(given, Sequence | np.ndarray) and not isinstance(given, str) and np.iterable(given):
            if len(given) == len(experts):
                return list(given)
            raise InputError(f"advice has {len(given)} entries, but there are {len(experts)} experts")
        raise InputError(f"advice must be a mapping by expert, a list or an array, not {given!r:.80}")

    def mixed(self, opinions: list[Any], experts: NameIndex) -> NDArray[Any]:
        picks, distributions = np.full(len(opinions), ASLEEP), {}
        for expert, opinion in enumerate(opinions):
            try:
                if isinstance(opinion, dict | list | tuple | np.ndarray) or hasattr(opinion, "items"):
                    distributions[expert] = self.distribution(opinion)
                elif not self.abstains(opinion):
                    picks[expert] = self.actions.position(opinion)
            except InputError as error:
                raise InputError(f"advice of expert {experts.names[expert]!r}: {error}") from None
        if not distributions:
            return picks
        shares = self.as_shares(picks)
        for expert, distribution in distributions.items():
            shares[expert] = distribution
        return shares

    def abstains(self, opinion: Any) -> bool:
        if type(opinion) is str or not isinstance(opinion, checks.NUMBERS):
            return opinion is None
        return bool(opinion == ASLEEP) and ASLEEP not in self.actions.positions

    def distribution(self, opinion: Any) -> Any:
        if hasattr(opinion, "items"):
            shares = [0.0] * len(self.actions)
            for action, share in opinion.items():
                checked = share if type(share) is float else checks.number("a probability", share)
                shares[self.actions.position(action)] = checked
            return shares
        if getattr(opinion, "ndim", 1) != 1 or len(opinion) != len(self.actions):
            raise InputError(f"a list of probabilities needs {len(self.actions)} numbers")
        return [share if type(share) is float else checks.number("a probability", share) for share in opinion]

    def as_shares(self, picks: NDArray[Any]) -> Floats:
        return np.array(picks[:, None] == np.arange(len(self.actions)), np.float64)

    def batch(self, given: Any) -> NDArray[Any]:
        """[B, N] or [B, N, K], from rows of advice or, with no experts, from a count."""
        if self.experts is None:
            return np.zeros((checks.whole("the number of decisions", given, 0), 0), np.int64)
        if isinstance(given, np.ndarray) and given.ndim > 1 and given.dtype.kind not in "OU":
            like = self.advice(given[0] if len(given) else np.zeros(given.shape[1:], given.dtype))
            return positions(given) if like.ndim == 1 else np.ascontiguousarray(given, np.float64)
        if not np.iterable(given) or isinstance(given, Mapping | str):
            raise InputError(
                "a batch of advice must be a list, an array or a frame, with a row for each decision"
            )
        rows = by_row(self.advice, self.frames.rows(given))
        if any(row.ndim == 2 for row in rows):
            by_row(self.check, rows)
            return np.array([row if row.ndim == 2 else self.as_shares(row) for row in rows])
        return np.array(rows, np.int64).reshape(len(rows), len(self.experts))

    def check(self, advice: NDArray[Any]) -> None:
        """Name what is wrong with an array from `advice`, if anything is."""
        if advice.ndim == 1:
            faults = (advice < ASLEEP) | (advice >= len(self.actions))
            rule = f"an action from 0 to {len(self.actions) - 1}, or -1 to abstain"
        else:
            faults = faulty_rows(advice)
            rule = "probabilities that sum to 1, or all zeros to abstain"
        if self.experts and faults.any():
            expert = int(faults.argmax())
            raise InputError(
                f"advice of expert {self.experts.names[expert]!r} must be {rule}, not {advice[expert]}"
            )

    def eligible(self, given: Any) -> Flags:
        """The actions that may be played: those asked for, less the retired ones."""
        if (mask := self.asked(given)) is None:
            return self.allowed
        if len(self.allowed):
            mask &= self.allowed
        if not mask.any():
            raise InputError("eligible leaves no action to play")
        return mask

    def asked(self, given: Any) -> Flags | None:
        """A mask from actions' names, a mask, or an integer array of positions."""
        if given is None:
            return None
        if not np.iterable(given) or isinstance(given, str | Mapping):
            raise InputError(f"eligible must be a list of actions or a mask, not {given!r:.80}")
        mask = np.zeros(len(self.actions), np.bool_)
        if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
            if given.ndim != 1 or (given.size and not 0 <= given.min() <= given.max() < len(mask)):
                raise InputError(f"eligible must hold positions from 0 to {len(mask) - 1}")
            mask[given] = True
        else:
            items = given if isinstance(given, np.ndarray) else list(given)
            if len(items) and isinstance(items[0], bool | np.bool_):
                if len(items) != len(mask):
                    raise InputError(f"eligible is a mask of {len(items)}, but there are {len(mask)} actions")
                mask[:] = items
            else:
                mask[[self.actions.position(action) for action in items]] = True
        return mask

    def eligible_batch(self, given: Any, rows: int) -> Flags:
        """[B, K], or [B, 0] when all may be played. `given` has an entry, which may be None, for each row."""
        if given is None:
            return np.tile(self.allowed, (rows, 1))
        if not isinstance(given, Sequence | np.ndarray) or len(given) != rows:
            raise InputError(f"eligible needs an entry for each of the {rows} decisions")
        if isinstance(given, np.ndarray) and given.dtype == bool and given.shape == (rows, len(self.actions)):
            masks = np.ascontiguousarray(given & ~self.actions.retired)
            if masks.any(axis=1).all():
                return masks
        listed = [mask if len(mask) else ~self.actions.retired for mask in by_row(self.eligible, given)]
        return np.array(listed, np.bool_).reshape(rows, len(self.actions))


def positions(array: NDArray[Any]) -> NDArray[Any]:
    """As int64, without letting the largest unsigned number wrap round to an abstention."""
    return np.ascontiguousarray(np.minimum(array, 2**62) if array.dtype == np.uint64 else array, np.int64)


def by_row(function: Any, rows: Iterable[Any], first: int = 0) -> list[Any]:
    """`function` of each row, with the row's number in any error."""
    results: list[Any] = []
    try:
        results.extend(map(function, rows))
    except InputError as error:
        raise type(error)(f"row {first + len(results)}: {error}") from None
    return results
