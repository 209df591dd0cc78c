"""Copying saved state, by name, into the arrays of a live component."""

from typing import Any

import numpy as np


def assign(live: Any, saved: Any, *, resizing: bool = False) -> None:
    """Copy each value in `saved` to the array or the field of that name in `live`.

    Both are dicts or structured arrays, nested to any depth. A name that `saved` lacks keeps its value, so adding
    one is harmless. Values other than arrays, such as a version, must be equal. While `resizing`, shapes may
    differ, and the corner that the two share is copied.

    Raises:
        ValueError: A saved value has no place, or does not fit.
    """
    for name in names_in(saved):
        if name not in names_in(live):
            raise ValueError(f"this release has no place for {name!r}")
        target, source = live[name], saved[name]
        if isinstance(target, dict) or names_in(target):
            assign(target, source, resizing=resizing)
        elif isinstance(target, np.generic):
            live[name] = source
        elif isinstance(target, np.ndarray) and (resizing or target.shape == source.shape):
            corner = tuple(slice(min(lengths)) for lengths in zip(target.shape, source.shape, strict=True))
            target[corner] = source[corner]
        elif isinstance(target, np.ndarray) or target != source:
            raise ValueError(f"{name!r} does not fit the bandit that the header describes")


def names_in(state: Any) -> Any:
    return state if isinstance(state, dict) else getattr(getattr(state, "dtype", None), "names", None) or ()
