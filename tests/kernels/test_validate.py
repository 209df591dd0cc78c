import numpy as np
import pytest

from hedgerow.kernels.advice import ASLEEP, Advice
from hedgerow.kernels.validate import restrict, restrict_batch, take_advice


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("retired", [[], [False, True, False, False]])
@pytest.mark.parametrize("masked", [False, True])
def test_a_batch_is_restricted_as_each_round_would_be(soft, retired, masked):
    random, retired = np.random.default_rng(0), np.array(retired, np.bool_)
    given = random.integers(ASLEEP, 3, (30, 4))
    if soft:
        given = (np.eye(4)[given, :3] + np.eye(4)[given[::-1], :3]).clip(0, 1)
        given *= 0.99 / given.sum(axis=2, keepdims=True).clip(1)
    eligible = random.random((30, 3 * masked)) < 0.6
    restrict_batch(batch := given.copy(), retired, eligible)
    for advice, allowed, found in zip(given, eligible, batch, strict=True):
        picks, shares, scratch = np.zeros(4, np.int32), np.zeros((3, 4)), np.zeros(4)
        restrict(
            Advice(take_advice(advice, 3, picks, shares, scratch), picks, shares), retired, allowed, scratch
        )
        np.testing.assert_allclose(found, shares.T if soft else picks)
