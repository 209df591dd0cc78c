"""The running sums and the boundary, against slow and plain statements of them."""

import math

import numpy as np
import pytest

from hedgerow.errors import InputError
from hedgerow.kernels.advice import PICKED, PLAIN, SOFT, Advice
from hedgerow.kernels.evidence import layout, plan
from hedgerow.kernels.evidence.boundary import BETS, PRIOR, margins
from hedgerow.kernels.evidence.observation import PENDING, Observation
from hedgerow.verdict import Leaderboard, feed, resize, start
from hedgerow.verdict.accumulate import expert_sums


def record(evidence, advice, action, probability, reward, distribution):
    seen = max(reward, 0.0), float(reward != PENDING)
    number = int(evidence.totals[0]["rounds"])
    observation = Observation(action, probability, reward, 1.0, distribution, np.zeros(0), *seen, number, 0.0)
    evidence.record(advice, observation, 0, True)


def same_sums(first, second):
    arrays = [(one.totals, one.experts, one.comparisons, one.leads, *one.trials) for one in (first, second)]
    return all(np.array_equal(a, b) for a, b in zip(*arrays, strict=True))


def random_log(seed, rows, experts, actions, soft):
    random = np.random.default_rng(seed)
    asleep = random.random((rows, experts)) < 0.2
    picks = np.where(asleep, -1, random.integers(actions, size=(rows, experts)))
    matrix = random.dirichlet(np.ones(actions), (rows, experts)) if soft else np.eye(actions)[picks]
    matrix[asleep] = 0
    distribution = random.dirichlet(np.ones(actions), rows) * 0.5 + 0.5 / actions
    played = np.array([random.choice(actions, p=row) for row in distribution])
    return (matrix if soft else picks), matrix, distribution, played, random.random(rows)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("informed", [False, True])
def test_sums_match_a_plain_transcription(soft, informed):
    advice, matrix, distribution, played, rewards = random_log(1, 200, 3, 4, soft)
    evidence, sums, leads = start(3, 4), np.zeros((5, 3)), np.zeros((3, 3, 3))
    for t, (theta, phi, a, reward) in enumerate(zip(matrix, distribution, played, rewards, strict=True)):
        feed(evidence, advice[t : t + 1], [a], [phi[a]], [reward], distribution=phi if informed else None)
        totals = evidence.totals[0]
        baseline = totals["baselines"][0][[plan.band(chance) for chance in phi]]
        gate = totals["gate"][0] * phi * informed
        low, high = np.minimum(baseline, gate), np.maximum(baseline, 1 - gate)
        low[a] += (reward - low[a]) / phi[a]
        high[a] += (reward - high[a]) / phi[a]
        for i in np.flatnonzero(theta.any(axis=1)):
            gain, loss, forecast = theta[i] @ low, 1 - theta[i] @ high, evidence.experts[layout.FORECAST, i]
            sums[:, i] += 1, gain, (gain - forecast) ** 2, loss, (loss - 1 + forecast) ** 2
            for j in np.flatnonzero(theta.any(axis=1)):
                gap = theta[i] - theta[j]
                lead = gap.clip(min=0) @ low + gap.clip(max=0) @ high
                leads[:, i, j] += 1, lead, lead**2
    lines = [layout.AWAKE, layout.GAINS, layout.GAIN_SQUARES, layout.LOSSES, layout.LOSS_SQUARES]
    np.testing.assert_allclose(evidence.experts[lines], sums)
    np.testing.assert_allclose(evidence.leads[:3], leads, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_estimates_never_err_high_on_average_nor_fall_past_the_depth(seed):
    """The two facts that the guarantee rests on, checked over every action that a round could play."""
    advice, _, distribution, played, rewards = random_log(seed, 3000, 3, 4, soft=True)
    before = start(3, 4)
    feed(before, advice, played, distribution[np.arange(3000), played], rewards, distribution=distribution)
    random = np.random.default_rng(seed)
    theta, truth = random.dirichlet(np.full(4, 0.3), 3), random.integers(2, size=4) * 1.0
    phi = random.dirichlet(np.full(4, 0.5)) * ([0, 1, 1, 1] if seed % 2 else 1)
    phi /= phi.sum()
    gains, losses, leads = np.zeros(3), np.zeros(3), np.zeros((3, 3))
    before.totals["max_drop"] = 1
    for a in np.flatnonzero(phi):
        after = before.copy()
        feed(after, theta[None], [a], [phi[a]], [truth[a]], distribution=phi)
        gain, loss = (after.experts - before.experts)[[layout.GAINS, layout.LOSSES]]
        lead, forecast = (after.leads - before.leads)[layout.LEAD], after.experts[layout.FORECAST]
        assert min(*(gain - forecast), *(loss - 1 + forecast), *lead.flat) >= -after.totals["max_drop"] - 1e-9
        gains, losses, leads = gains + phi[a] * gain, losses + phi[a] * loss, leads + phi[a] * lead
    values = theta @ truth
    slack = np.concatenate([values - gains, 1 - values - losses, (values[:, None] - values - leads).flat])
    assert slack.min() > -1e-9
    assert phi.min() < 0.02 or slack.max() < 1e-9


@pytest.mark.parametrize("max_drop", [1.0, 7.5])
def test_the_margin_is_where_the_mixed_wealth_reaches_one_over_the_risk(max_drop):
    squares = np.array([0, 1, 50, 1e4, 1e9])
    for total, margin in zip(squares, margins(squares, np.array(0.01), max_drop), strict=True):
        wealth = sum(
            prior
            * math.exp(bet * margin + (math.log1p(-bet * max_drop) + bet * max_drop) / max_drop**2 * total)
            for bet, prior in zip(BETS, PRIOR, strict=True)
            if bet * max_drop < 1
        )
        assert 100 * (1 - 1e-9) <= wealth < 100.1


def test_many_plain_arms_count_as_their_picks_would():
    random, arms = np.random.default_rng(2), np.arange(40, dtype=np.int32)
    plain, picked = start(40, 40), start(40, 40)
    for action, reward in zip(random.integers(40, size=300), random.random(300), strict=True):
        record(plain, Advice(PLAIN, arms, np.zeros((0, 0))), action, 1 / 40, reward, np.zeros(0))
        record(picked, Advice(PICKED, arms, np.zeros((0, 0))), action, 1 / 40, reward, np.zeros(0))
    same = [layout.AWAKE, layout.WEIGHTS, layout.WEIGHT_SQUARES, layout.GAINS, layout.LOSSES]
    same += range(layout.LIFTS, layout.ABSENT)
    np.testing.assert_allclose(expert_sums(plain)[same], picked.experts[same])
    squares = [layout.GAIN_SQUARES, layout.LOSS_SQUARES]
    np.testing.assert_allclose(expert_sums(plain)[squares], picked.experts[squares], rtol=0.25)


def test_a_pending_reward_gives_every_sum_its_worst_case():
    advice, _, distribution, played, rewards = random_log(3, 500, 3, 4, soft=True)
    before = start(3, 4)
    feed(before, advice, played, distribution[np.arange(500), played], rewards, distribution=distribution)
    round = Advice(SOFT, np.zeros(3, np.int32), np.random.default_rng(0).dirichlet(np.ones(4), 3).T.copy())
    results, lines = [], [layout.GAINS, layout.LOSSES, layout.LIFTS, layout.SHORTFALLS]
    feed(before, advice, played, distribution[np.arange(500), played], rewards, distribution=distribution)
    assert before.trials.pairs[0, layout.STAKE].all()
    for reward in (PENDING, 0.0, 0.4, 1.0):
        after = before.copy()
        record(after, round, 1, distribution[0, 1], reward, distribution[0])
        results.append(
            [*after.experts[lines].flat, *after.leads[layout.LEAD].flat, *after.trials.factors.flat]
        )
    assert (np.array(results[0]) <= np.min(results[1:], axis=0) + 1e-12).all()


def test_batches_of_any_size_give_the_same_evidence():
    advice, _, distribution, played, rewards = random_log(4, 2000, 40, 4, soft=False)
    columns = advice, played, distribution[np.arange(2000), played], rewards
    whole, pieces = start(40, 4, 3), start(40, 4, 3)
    feed(whole, *columns)
    for rows in np.array_split(np.arange(2000), 7):
        feed(pieces, *(column[rows] for column in columns))
    assert same_sums(whole, pieces)


@pytest.mark.parametrize("sizes", [(2, 3, 5), (30, 32, 33, 40), (40, 50)])
def test_the_risks_of_all_duels_sum_to_at_most_one_as_experts_join(sizes):
    evidence, risks = start(sizes[0], 3, 0), {}
    for size in sizes:
        evidence = resize(evidence, size, 3)
        for seed in range(20):
            advice, _, distribution, played, rewards = random_log(seed, 50, size, 3, soft=False)
            feed(evidence, advice, played, distribution[np.arange(50), played], rewards)
            risks |= dict(enumerate(evidence.comparisons["risk"]))
    assert 0.5 < sum(risks.values()) <= 1
    rounds = Leaderboard(evidence, range(sizes[-1])).table().sort("expert")["rounds"]
    assert rounds[-1] < 1000 < rounds[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probabilities": [0.5, 0.0]}, "Row 1: the probability"),
        ({"probabilities": [0.5, math.nan]}, "Row 1: the probability"),
        ({"rewards": [1.5, 0]}, "Row 0: the reward"),
        ({"actions": [0, 2]}, "Row 1: the action"),
        ({"actions": [0]}, "needs 2 numbers"),
        ({"advice": np.array([[0, 1], [0, 2]])}, "Row 1: each expert"),
        ({"advice": np.zeros((2, 3), int)}, "shape"),
        ({"distribution": [0.9, 0.1]}, "exceeds its probability"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(change, message):
    evidence = start(2, 2)
    good = {
        "advice": np.array([[0, 1]] * 2),
        "actions": [0, 1],
        "probabilities": [0.5] * 2,
        "rewards": [1, 0],
    }
    with pytest.raises(InputError, match=message):
        feed(evidence, **good | change)
    assert same_sums(evidence, start(2, 2))
