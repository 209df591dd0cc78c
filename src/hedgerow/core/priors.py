"""Priors and traffic floors, from shares by name to arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.algorithms import Algorithm
from hedgerow.core.names import NameIndex
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats, padded

MIN_PRIOR = 1e-12
Shares = Mapping[Any, float] | None


def priors_for(algorithm: Algorithm, experts: NameIndex, shares: Shares) -> Floats | None:
    """Return each expert's prior. The experts that `shares` does not name split what is left evenly."""
    if not shares:
        return None
    algorithm.require("takes_priors", "priors")
    priors = with_shares(np.zeros(len(experts)), experts, shares, "prior", MIN_PRIOR)
    if (unnamed := priors == 0).any():
        if priors.sum() >= 1:
            raise InputError("the priors must sum to less than 1, to leave some for the other experts")
        priors[unnamed] = (1 - priors.sum()) / unnamed.sum()
    return priors


def with_new_expert(algorithm: Algorithm, priors: Floats, experts: NameIndex, share: float | None) -> Floats:
    """Return `priors` with one more, which is `share` of the active experts' sum, or else their mean."""
    active = priors[~experts.retired]
    if share is None:
        return np.append(priors, active.mean())
    algorithm.require("takes_priors", "priors")
    share = checks.number("prior", share, MIN_PRIOR, 1 - MIN_PRIOR)
    return np.append(priors, active.sum() * share / (1 - share))


def floors_for(algorithm: Algorithm, experts: NameIndex, shares: Shares, old: Floats) -> Floats:
    """Return the `old` floors, with zeros for new experts and those in `shares` changed."""
    floors = with_shares(padded(old, (len(experts),)), experts, shares or {}, "floor", 0)
    if floors.any():
        algorithm.require("takes_floors", "traffic floors")
    if floors.sum() >= 1:
        raise InputError("the floors must sum to less than 1, to leave the learner some traffic")
    return floors


def with_shares(out: Floats, experts: NameIndex, shares: Shares, kind: str, least: float) -> Floats:
    if not isinstance(shares, Mapping):
        raise InputError(f"{kind}s must map names to shares, not {shares!r:.80}")
    for name, share in shares.items():
        out[experts.position(name)] = checks.number(f"the {kind} of {name!r}", share, least, 1)
    return out
