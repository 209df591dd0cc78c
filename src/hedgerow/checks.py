"""Validate single arguments, with error messages that name them."""

import math
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from hedgerow.errors import InputError

NUMBERS: tuple[type[Any], ...] = (float, int, Real, Decimal, np.bool_)


def whole(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int, or raise `InputError` unless it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        reach = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise InputError(f"{name} must be a whole number {reach}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, or raise `InputError` unless it is a finite number from `low` to `high`."""
    plain = value.item() if isinstance(value, np.floating) else value  # 1e300 overflows single precision.
    if isinstance(value, NUMBERS) and value == value and -1e300 <= plain <= 1e300 and low <= value <= high:
        return float(value)
    reach = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" * (low > -math.inf)
    raise InputError(f"{name} must be a finite number{reach}, not {value!r}")
