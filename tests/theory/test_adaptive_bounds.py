"""The steps of the proofs in docs/papers.md, on every path, and the bound that they lead to."""

import math

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.environments import Table


@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_each_step_of_the_proof_holds_on_every_path(gated, seed):
    rng = np.random.default_rng(seed)
    experts, actions = rng.integers(2, 9, 2)
    h, means = math.log(experts), rng.random(actions)
    u, v = (1.5 * (h + 0.5), 2 * h + 3) if gated else (h, 2 * h / 3 + 1)
    totals, gap, squares = np.zeros(experts), 0.0, 0.0
    for _ in range(300):
        advice, losses = rng.dirichlet(np.full(actions, 0.2), experts), 1.0 * (rng.random(actions) < means)
        a = gap / h
        p = np.exp((totals.min() - totals) / a) if a else np.ones(experts)
        p /= p.sum()
        phi = p @ advice
        r, b = advice / phi - 1, gated * np.minimum(rng.random(actions), a * phi / advice.max(axis=0))
        every_z = (r @ (phi * b))[:, None] + r * (losses - b)
        assert every_z @ phi == pytest.approx((advice - phi) @ losses)
        assert (every_z**2 @ phi <= (1.25 if gated else 1) * (r**2 @ phi) + 1e-9).all()

        z, m = every_z[:, rng.choice(actions, p=phi)], 2 + a if gated else 1
        delta = a * math.log(p @ np.exp((z.min() - z) / a)) - z.min() if a else -z.min()
        assert z.min() >= -m - 1e-9
        assert a * delta <= p @ z**2 / 2 + m * delta / 3 + 1e-9
        totals, gap, squares = totals + z, gap + max(delta, 0), squares + p @ z**2
        assert -totals.min() <= 2 * gap + 1e-9
        assert gap <= math.sqrt(u * squares) + v


def test_adaptive_stays_under_theorem_a_where_blind_play_would_not():
    rng = np.random.default_rng(0)
    labels, advice = rng.integers(0, 4, 20_000), rng.integers(0, 4, (20_000, 8))
    advice[:, 5] = labels
    advice[rng.random(20_000) < 0.9] = 0  # mostly unanimous, so the capacity is small
    results = hr.simulate("adaptive", Table(labels=labels, advice=advice), restricted=True)
    blind = (advice != labels[:, None]).sum(axis=0)
    assert results.regret.mean() < results.bounds()["adaptive"].regret < blind.mean() - blind.min()
