"""Turning advice and eligible actions, in every form that callers use, into arrays for the engine."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow import checks
from hedgerow.core.names import NameIndex
from hedgerow.data.request_frames import FrameReader, Members, plain_row
from hedgerow.errors import InputError
from hedgerow.kernels.advice import ASLEEP
from hedgerow.kernels.arrays import Flags, Floats
from hedgerow.kernels.engine import first_invalid

AdviceLike = Mapping[Any, Any] | Sequence[Any] | NDArray[Any]
Eligible = Iterable[Any] | NDArray[Any]

INT64 = np.dtype(np.int64)
NO_ADVICE = np.zeros(0, np.int64)
ALL_ELIGIBLE = np.zeros(0, np.bool_)  # An empty mask excludes nothing.


class RequestParser:
    """Advice becomes a contiguous array, int64 [N] or float64 [N, K]. The engine checks the values in it."""

    def __init__(self, experts: NameIndex | None, actions: NameIndex) -> None:
        self.experts, self.actions = experts, actions
        self.pick_of = {**actions.positions, None: ASLEEP}.__getitem__
        self.picks_shape = (len(experts or ()),)
        self.shares_shape = (len(experts or ()), len(actions))
        self.active = ~actions.retired if actions.retired.any() else ALL_ELIGIBLE
        self.frames = FrameReader()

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
        """Return what each expert said, in order, with None for those that a mapping leaves out."""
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
        """Return valid advice, [B, N] or [B, N, K], from rows of it. Without experts, `given` may be a count."""
        if self.experts is None:
            count = len(by_row(self.advice, given)) if isinstance(given, list) else given
            return np.zeros((checks.whole("the number of decisions", count, 0), 0), np.int64)
        if self.first_invalid(advice := self.stacked(given, self.experts)) >= 0:
            by_row(self.check, advice)
        return advice

    def first_invalid(self, rows: NDArray[Any]) -> int:
        """Return the first of these rows of advice that the engine would refuse, or -1."""
        experts, actions = rows.shape[1], len(self.actions)
        picks, shares = np.empty(experts, np.int32), np.empty((actions * (rows.ndim == 3), experts))
        return first_invalid(rows, actions, picks, shares, np.empty(experts))

    def stacked(self, given: Any, experts: NameIndex) -> NDArray[Any]:
        if isinstance(given, np.ndarray) and given.ndim > 1 and given.dtype.kind not in "OU":
            like = self.advice(given[0] if len(given) else np.zeros(given.shape[1:], given.dtype))
            return positions(given) if like.ndim == 1 else np.ascontiguousarray(given, np.float64)
        if not np.iterable(given) or isinstance(given, Mapping | str):
            raise InputError(
                "a batch of advice must be a list, an array or a frame, with a row for each decision"
            )
        given = self.frames.rows(given, self.members)
        if type(given) is list and set(map(type, given)) <= {dict, list}:
            with suppress(InputError, KeyError, TypeError):  # Most batches are rows of plain names.
                cells = chain.from_iterable(map(self.opinions, given, repeat(experts)))
                picks = np.fromiter(map(self.pick_of, cells), np.int64, len(given) * len(experts))
                return picks.reshape(len(given), len(experts))
        rows = by_row(self.advice, given)
        if any(row.ndim == 2 for row in rows):
            by_row(self.check, rows)
            return np.array([row if row.ndim == 2 else self.as_shares(row) for row in rows])
        return np.array(rows, np.int64).reshape(len(rows), len(experts))

    def check(self, advice: NDArray[Any]) -> None:
        """Raise an error that names the expert, if an array from `advice` has an invalid value."""
        if self.experts and (expert := self.first_invalid(advice.reshape(-1, 1, *advice.shape[1:]))) >= 0:
            rule = f"an action from 0 to {len(self.actions) - 1}, or -1 to abstain"
            rule = rule if advice.ndim == 1 else "probabilities that sum to 1, or all zeros to abstain"
            name = self.experts.names[expert]
            raise InputError(f"advice of expert {name!r} must be {rule}, not {advice[expert]}")

    def mask(self, given: Any) -> Flags | None:
        """Return a mask of the actions, from their names, a mask, or an integer array of positions."""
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

    def masks(self, given: Any, rows: int) -> Any:
        """Return `mask` of each row of `given`, which is None or has an entry for each decision."""
        if given is None:
            return None
        if not isinstance(given, Sequence | np.ndarray) or len(given) != rows:
            raise InputError(f"eligible needs an entry for each of the {rows} decisions")
        is_mask = isinstance(given, np.ndarray) and given.dtype == bool
        return given if is_mask and np.shape(given) == (rows, len(self.actions)) else by_row(self.mask, given)

    def eligible(self, mask: Flags) -> Flags:
        """Return the actions that may be played: those in `mask`, less the retired ones."""
        if not (eligible := mask & self.active if len(self.active) else mask).any():
            raise InputError("eligible leaves no action to play")
        return eligible

    def eligible_batch(self, masks: Any, new: Flags) -> Flags:
        """Return `eligible` of each of the `masks`, as [B, K], or as [B, 0] when every action may be played.

        Only the `new` rows need an action to play, since the others are retries.
        """
        rows = len(new)
        if masks is None:
            return np.tile(self.active, (rows, 1)) if len(self.active) else np.zeros((rows, 0), np.bool_)
        if isinstance(masks, list):
            everything = np.ones(len(self.actions), np.bool_)
            masks = np.array([everything if mask is None else mask for mask in masks], np.bool_)
        eligible: Flags = np.ascontiguousarray(masks.reshape(rows, len(self.actions)) & ~self.actions.retired)
        if not (eligible.any(axis=1) | ~new).all():
            by_row(self.eligible, eligible | ~new[:, None])
        return eligible


def positions(array: NDArray[Any]) -> NDArray[Any]:
    """Return the array as int64, without letting the largest unsigned number wrap round to an abstention."""
    return np.ascontiguousarray(np.minimum(array, 2**62) if array.dtype == np.uint64 else array, np.int64)


def by_row(function: Any, *columns: Iterable[Any]) -> list[Any]:
    """Return `function` of each row of the `columns`. An error says which row it is about."""
    results: list[Any] = []
    try:
        results.extend(map(function, *columns))
    except InputError as error:
        error.row = len(results)
        raise
    return results
