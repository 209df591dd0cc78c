"""Decision ids, and the rules for a repeated request and for a repeated outcome."""

import hashlib
import math
from collections.abc import Mapping
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.parsing import by_row
from hedgerow.core.records import DecisionStore, IdRecord
from hedgerow.core.types import MAX_ID_LENGTH, Receipt
from hedgerow.errors import ConflictError, InputError, UnknownDecisionError
from hedgerow.kernels.arrays import Flags, Integers
from hedgerow.kernels.ledger import CANCELLED, DEFAULTED, DISCARDED
from hedgerow.kernels.stream import IDS, seed_sequence

OWN_IDS = 2**40  # Callers may not choose this many ids, from `first` on.
GENERATION_STEP = int(2**51 * 0.6180339887)  # The golden ratio keeps all its multiples far apart.
NEW = -1  # This stands for a decision's number when a request is no retry.
EMPTY_DIGEST = hashlib.blake2b(digest_size=8)

Identity = tuple[str, str] | None  # These are the caller's id, if it gave one, and the request's fingerprint.


class IdResolver:
    """Finds the decision that an id names. A caller's 7 and "7" are one id.

    The bandit's own id for a decision is `first` plus its number. `first` comes from the seed, so that a reward
    meant for another bandit is unknown here, and it is small enough for JSON. A store that has deleted bandits
    gives its new ones a later `generation`, whose ids differ even if the seed is the same.
    """

    def __init__(self, seed: int, records: DecisionStore, generation: int = 0) -> None:
        start = int(seed_sequence(seed, IDS).generate_state(1, np.uint64)[0]) + generation * GENERATION_STEP
        self.first, self.generation, self._records = 2**52 + start % 2**51, generation, records

    def key(self, id: Any) -> str | int:
        """Return the decision's number for one of the bandit's own ids, and any other id as text."""
        if type(id) is not str and (isinstance(id, bool) or not isinstance(id, str | int | np.integer)):
            raise InputError(f"an id must be a string or an integer, not {id!r:.80}")
        if not 0 < len(key := str(id)) <= MAX_ID_LENGTH:
            raise InputError(f"an id must have 1 to {MAX_ID_LENGTH} characters")
        if not key.isascii():
            if key.encode(errors="replace").decode() != key:
                raise InputError(f"an id must be valid Unicode, not {id!r:.80}")
        elif len(key) == 16 and key.isdigit() and 0 <= int(key) - self.first < OWN_IDS:
            return int(key) - self.first
        return key

    def number(self, id: Any, decisions: int) -> int:
        """Return the number of the decision with this id, of which there have been `decisions`."""
        key = self.key(id)
        return known_number(id, key, self._records.find([key]) if type(key) is str else {}, decisions)

    def numbers(self, ids: Any, decisions: int) -> Integers:
        if not np.iterable(ids) or isinstance(ids, str):
            raise InputError("ids must be a list or an array")
        if isinstance(ids, np.ndarray) and ids.dtype == np.int64 and ids.ndim == 1:
            numbers = ids - self.first
            if ((numbers >= 0) & (numbers < decisions)).all():
                return numbers
        keys = by_row(self.key, ids := list(ids))
        found = self._records.find([key for key in keys if type(key) is str])
        return np.array(by_row(known_number, ids, keys, repeat(found), repeat(decisions)), np.int64)

    def identify(self, id: Any, advice: NDArray[Any], eligible: Flags | None) -> tuple[Identity, int]:
        """Return a request's identity, and the number of the decision that it retries or else NEW."""
        self._records.trim_ids()
        identity = self._identity(id, advice, eligible)
        return identity, retried(id, identity, self._records.find(identity[:1] if identity else ()))

    def identify_many(self, ids: Any, advice: NDArray[Any], eligible: Any) -> tuple[list[Identity], Integers]:
        """Do as `identify` does for each row. A row whose id is None is new, and has no identity."""
        if ids is None:
            return [], np.full(len(advice), NEW)
        if isinstance(ids, str) or not hasattr(ids, "__len__") or len(ids) != len(advice):
            raise InputError(f"ids needs an entry for each of the {len(advice)} decisions")
        self._records.trim_ids()
        masks = repeat(None) if eligible is None else eligible
        identities = by_row(self._identity, ids, advice, masks)
        keys = [identity[0] for identity in identities if identity]
        if len(set(keys)) < len(keys):
            raise ConflictError("the batch uses an id twice")
        if not (found := self._records.find(keys)):
            return identities, np.full(len(advice), NEW)
        return identities, np.array(by_row(retried, ids, identities, repeat(found)), np.int64)

    def _identity(self, id: Any, advice: NDArray[Any], eligible: Flags | None) -> Identity:
        if id is None:
            return None
        if isinstance(key := self.key(id), int):
            raise ConflictError(f"the id {id!r} is one of those that the bandit gives out itself")
        return key, fingerprint(advice, eligible)


def known_number(id: Any, key: Any, found: Mapping[str, IdRecord], decisions: int) -> int:
    if key in found:
        return found[key].number
    if type(key) is not int or key >= decisions:
        raise UnknownDecisionError(f"no decision with the id {id!r} is remembered")
    return key


def retried(id: Any, identity: Identity, found: Mapping[str, IdRecord]) -> int:
    """Return the number of the decision that a request retries, or NEW. A retry must repeat the request."""
    if not identity or not (earlier := found.get(identity[0])):
        return NEW
    if earlier.fingerprint != identity[1]:
        raise ConflictError(f"the id {id!r} was already used for a different request")
    return earlier.number


def repeat_receipt(status: int, recorded_loss: float, loss: float) -> Receipt:
    """Return the answer to an outcome for a decision that is closed. A `loss` of NaN is a cancellation."""
    if status in (DEFAULTED, DISCARDED):
        return Receipt.LATE
    is_same = status == CANCELLED if math.isnan(loss) else recorded_loss == loss
    return Receipt.DUPLICATE if is_same else Receipt.CONFLICTING


def fingerprint(advice: NDArray[Any], eligible: Flags | None) -> str:
    """Return a digest of a request, whatever its form and whichever experts or actions are added later.

    Fingerprints are stored, so the digest of a request must never change.
    """
    if advice.ndim == 2 and (np.count_nonzero(advice, axis=1) == (advice == 1).any(axis=1)).all():
        advice = np.where(advice.any(axis=1), advice.argmax(axis=1), -1)
    if advice.ndim == 1:
        said = advice.tobytes().rstrip(b"\xff")
    else:
        cells = advice.nonzero()
        said = b"shares" + np.array(cells).tobytes() + advice[cells].tobytes()
    allowed = b"" if eligible is None else eligible.tobytes().rstrip(b"\0")
    (digest := EMPTY_DIGEST.copy()).update(b"%d:%b%b" % (len(said), said, allowed))
    return digest.hexdigest()
