"""Priors and traffic floors, from shares by name to arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.algorithms import Algorithm
from hedgerow.core.names import NameIndex
from hedgerow.errors import InputError, UnsupportedError
from hedgerow.kernels.arrays import Floats

MIN_PRIOR = 1e-12


def priors_for(algorithm: Algorithm, experts: NameIndex, shares: Mapping[Any, float] | None) -> Floats | None:
    """The experts that are not named split what is left evenly."""
    if not shares:
        return None
    require_priors(algorithm)
    priors = spread(experts, shares, "prior", MIN_PRIOR, np.zeros(len(experts)))
    if (unnamed := priors == 0).any():
        if priors.sum() >= 1:
            raise InputError("the priors must sum to less than 1, to leave some for the other experts")
        priors[unnamed] = (1 - priors.sum()) / unnamed.sum()
    return priors


def priors_with_newcomer(
    algorithm: Algorithm, trust: Floats, experts: NameIndex, share: float | None
) -> Floats:
    active = trust[~experts.retired]
    if share is None:
        return np.append(trust, active.mean())
    require_priors(algorithm)
    share = checks.number("prior", share, MIN_PRIOR, 1 - MIN_PRIOR)
    return np.append(trust, active.sum() * share / (1 - share))


def floors_for(
    algorithm: Algorithm, experts: NameIndex, shares: Mapping[Any, float] | None, old: Floats
) -> Floats:
    floors = spread(experts, shares or {}, "floor", 0, old.copy())
    if floors.any() and not algorithm.takes_floors:
        raise UnsupportedError(f"{type(algorithm).__name__} takes no traffic floors; Auto and Adaptive do")
    if floors.sum() >= 1:
        raise InputError("the floors must sum to less than 1, to leave the learner some traffic")
    return floors


def require_priors(algorithm: Algorithm) -> None:
    if not algorithm.takes_priors:
        raise UnsupportedError(f"{type(algorithm).__name__} takes no priors; Auto and Adaptive do")


def spread(experts: NameIndex, shares: Mapping[Any, float], kind: str, least: float, out: Floats) -> Floats:
    if not isinstance(shares, Mapping):
        raise InputError(f"{kind}s must map names to shares, not {shares!r:.80}")
    for name, share in shares.items():
        out[experts.position(name)] = checks.number(f"the {kind} of {name!r}", share, least, 1)
    return out
