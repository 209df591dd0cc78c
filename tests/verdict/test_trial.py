"""The bets behind a verdict, against a slow and plain statement of them."""

import numpy as np
import pytest
from verdict.test_evidence import random_log

from hedgerow.kernels.evidence import layout, plan
from hedgerow.kernels.evidence.trial import BETS, MAX_LOSS
from hedgerow.verdict import feed, start
from hedgerow.verdict.trial import TrialView, nominate


def log_wealth(evidence):
    return evidence.trials.logs[0] + np.log(evidence.trials.factors[0])


def on_trial(seed, soft, rows):
    """Evidence in which expert 0 has been the candidate all along."""
    advice, _, distribution, played, rewards = random_log(seed, rows, 3, 4, soft)
    evidence = start(3, 4)
    evidence.trials.slots[0], evidence.totals["next_review"] = (0, 0, 0.5), 10**9
    feed(evidence, advice, played, distribution[np.arange(rows), played], rewards, distribution=distribution)
    return evidence


@pytest.mark.parametrize("soft", [False, True])
def test_the_wealth_matches_a_plain_transcription(soft):
    evidence = on_trial(0, soft, 100)
    advice, matrix, distribution, played, rewards = random_log(1, 200, 3, 4, soft)
    wealth = log_wealth(evidence)
    for t, (theta, phi, a, reward) in enumerate(zip(matrix, distribution, played, rewards, strict=True)):
        stakes = evidence.trials.pairs[0, layout.STAKE].copy()
        feed(evidence, advice[t : t + 1], [a], [phi[a]], [reward], distribution=phi)
        forecast = evidence.totals[0]["baselines"][0][[plan.band(chance) for chance in phi]]
        for rival in np.flatnonzero(theta.any(axis=1) & theta[0].any()):
            for lane, bet in enumerate(stakes[rival] * BETS):
                trust = np.minimum((MAX_LOSS / bet - 1) * phi / (1 - phi), 1)
                low, high, gap = trust * forecast, 1 - trust * (1 - forecast), theta[0] - theta[rival]
                low[a] += (reward - low[a]) / phi[a]
                high[a] += (reward - high[a]) / phi[a]
                wealth[rival, lane] += np.log1p(bet * (gap.clip(min=0) @ low + gap.clip(max=0) @ high))
    assert np.abs(wealth).max() > 0.1
    np.testing.assert_allclose(log_wealth(evidence), wealth, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_a_bet_is_fair_and_never_loses_all(seed):
    """The two facts that the guarantee rests on, checked over every action that a round could play."""
    before, random = on_trial(seed, True, 300), np.random.default_rng(seed)
    theta, truth = random.dirichlet(np.full(4, 0.3), 3), random.integers(2, size=4) * 1.0
    phi = random.dirichlet(np.full(4, 0.3)) * ([0, 1, 1, 1] if seed % 2 else 1)
    phi, mean = phi / phi.sum(), 0
    for a in np.flatnonzero(phi):
        after = before.copy()
        feed(after, theta[None], [a], [phi[a]], [truth[a]], distribution=phi)
        factors = np.exp(log_wealth(after) - log_wealth(before))
        assert factors.min() >= 1 - MAX_LOSS - 1e-9
        mean += phi[a] * factors
    bets = np.outer(before.trials.pairs[0, layout.STAKE], BETS)
    slack = 1 + bets * ((theta[0] - theta) @ truth)[:, None] - mean
    assert slack.min() > -1e-9
    assert phi.min() < 1e-5 or slack.max() < 1e-9


@pytest.mark.parametrize("risk", [0.2, 0.05, 1e-4])
def test_a_limit_is_where_the_mean_wealth_has_reached_one_over_the_risk(risk):
    evidence = on_trial(2, False, 32)
    advice, _, distribution, played, rewards = random_log(3, 32, 3, 4, False)
    evidence.trials.pairs[0, layout.STAKE] = 0.45
    evidence.trials.pairs[0, layout.STAKED], evidence.trials.logs[:] = 1000, [[1, 9, 8, 2]]
    feed(evidence, advice, played, distribution[np.arange(32), played], rewards, distribution=distribution)
    slopes = np.outer(evidence.trials.pairs[0, layout.STAKED], BETS)
    wealth = np.exp(log_wealth(evidence) - slopes * TrialView(evidence).limits(risk)[:, None]).mean(axis=1)
    assert (wealth * risk * 0.5 > 1 - 1e-6).all()
    assert risk != 0.05 or (wealth * risk * 0.5 < 1.01).all()


@pytest.mark.parametrize("racing", [False, True])
def test_the_risks_of_all_trials_sum_to_at_most_their_share(racing):
    evidence, risks = start(4, 2, racing=racing), []
    evidence.totals["estimated"], evidence.experts[layout.ESTIMATED] = 1000, 1000
    risks += evidence.trials.slots["risk"].tolist()
    evidence.trials.slots["candidate"] = layout.NO_EXPERT
    for turn in range(200):
        nominate([evidence], np.arange(4) == turn % 4, 1000 + turn)
        risks.append(evidence.trials.slots[0]["risk"])
    assert 0.7 < sum(risks) <= 0.75
