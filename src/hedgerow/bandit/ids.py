"""Decision ids: the bandit's own, and those that callers choose so that they can retry."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.parsing import by_row
from hedgerow.core.types import DecisionId
from hedgerow.errors import ConflictError, InputError, UnknownDecisionError
from hedgerow.kernels.arrays import Flags, Integers
from hedgerow.kernels.stream import IDS, seed_sequence

LONGEST_ID = 256
OWN_IDS = 2**40  # how many, from `first`, callers may not choose


class Claim(NamedTuple):
    number: int
    fingerprint: str


class Ids:
    """An own id is `first` plus the decision's number. `first` comes from the seed, so that a reward meant
    for another bandit is unknown here, and is small enough for JSON. A chosen 7 and "7" are one id."""

    def __init__(self, seed: int) -> None:
        self.first = 2**52 + int(seed_sequence(seed, IDS).generate_state(1, np.uint64)[0]) % 2**51
        self.claims: OrderedDict[str, Claim] = OrderedDict()

    def key(self, id: Any) -> str:
        if type(id) is not str and (isinstance(id, bool) or not isinstance(id, str | int | np.integer)):
            raise InputError(f"an id must be a string or an integer, not {id!r:.80}")
        if not 0 < len(key := str(id)) <= LONGEST_ID:
            raise InputError(f"an id must have 1 to {LONGEST_ID} characters")
        if not key.isascii() and key.encode(errors="replace").decode() != key:
            raise InputError(f"an id must be valid Unicode, not {id!r:.80}")
        return key

    def own_number(self, key: str) -> int | None:
        if len(key) == 16 and key.isascii() and key.isdigit() and 0 <= int(key) - self.first < OWN_IDS:
            return int(key) - self.first
        return None

    def number(self, id: DecisionId, decisions: int) -> int:
        key = self.key(id)
        number = self.claims[key].number if key in self.claims else self.own_number(key)
        if number is None or number >= decisions:
            raise UnknownDecisionError(f"no decision with the id {id!r} is remembered")
        return number

    def numbers(self, ids: Iterable[DecisionId], decisions: int) -> Integers:
        if isinstance(ids, np.ndarray) and ids.dtype == np.int64 and ids.ndim == 1:
            numbers = ids - self.first
            if ((numbers >= 0) & (numbers < decisions)).all():
                return numbers
        return np.array(by_row(lambda id: self.number(id, decisions), ids), np.int64)

    def earlier(self, id: DecisionId, fingerprint: str) -> int | None:
        """The number of the decision that this request retries, if it is a retry."""
        return self.retried(id, self.claims.get(self.key(id)), fingerprint)

    def retried(self, id: DecisionId, claim: Claim | None, fingerprint: str) -> int | None:
        if claim is None and self.own_number(str(id)) is not None:
            raise ConflictError(f"the id {id!r} is one of those that the bandit gives out itself")
        if claim and claim.fingerprint != fingerprint:
            raise ConflictError(f"the id {id!r} was already used for a different request")
        return None if claim is None else claim.number

    def claim(self, id: DecisionId, number: int, fingerprint: str) -> None:
        self.claims[str(id)] = Claim(int(number), fingerprint)

    def forget_before(self, number: int) -> None:
        while self.claims and next(iter(self.claims.values())).number < number:
            self.claims.popitem(last=False)


def fingerprint(advice: NDArray[Any], eligible: Flags | None) -> str:
    """A digest of what a request says, whatever its form and whichever experts or actions are added later."""
    if advice.ndim == 2 and (np.count_nonzero(advice, axis=1) == (advice == 1).any(axis=1)).all():
        advice = np.where(advice.any(axis=1), advice.argmax(axis=1), -1)
    if advice.ndim == 1:
        said = advice.tobytes().rstrip(b"\xff")
    else:
        cells = advice.nonzero()
        said = b"shares" + np.array(cells).tobytes() + advice[cells].tobytes()
    allowed = b"" if eligible is None else eligible.tobytes().rstrip(b"\0")
    return hashlib.blake2b(b"%d:%b%b" % (len(said), said, allowed), digest_size=8).hexdigest()


def require_several(ids: Any) -> None:
    if not np.iterable(ids) or isinstance(ids, str):
        raise InputError("ids must be a list or an array")


def require_one_each(ids: Any, decisions: int) -> None:
    if isinstance(ids, str) or not hasattr(ids, "__len__") or len(ids) != decisions:
        raise InputError(f"ids needs an entry for each of the {decisions} decisions")
