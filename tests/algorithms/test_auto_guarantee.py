"""The steps of the proof in docs/auto.md, on the real learner, and the bound that they lead to."""

import copy
import math

import numpy as np
import pytest
from driving import engine

import hedgerow as hr
from hedgerow.algorithms import Problem
from hedgerow.kernels.advice import ASLEEP, PICKED, SOFT, Advice
from hedgerow.kernels.rounds import Round
from hedgerow.kernels.sampler import TOPPING_UP, new_sampler
from hedgerow.theory import bounds

EXPERTS, ACTIONS, SLACK = 4, 3, 1e-8


class Forced:
    """A sampler that draws the action it is told to."""

    def __init__(self, action):
        self.action, self.mixture = action, np.zeros(ACTIONS)
        # The learner explores for a verdict and keeps a holdout, which the proof must cover.
        exploring = new_sampler(0, EXPERTS, ACTIONS)
        exploring.needs[:], exploring.holdout[:] = [-0.2, 0.1, 0.1, 0], [3, 0.05]
        exploring.reserved[TOPPING_UP] = 0.2
        self.top_up = exploring.top_up

    def draw(self, advice):
        return self.action, self.mixture[self.action]


def draw_advice(form, rng):
    """Advice with some sleepers, and the same as [N, K]."""
    picks = rng.integers(ACTIONS, size=EXPERTS).astype(np.int32)
    shares = rng.dirichlet(np.full(ACTIONS, 0.3), EXPERTS) if form == SOFT else np.eye(ACTIONS)[picks]
    asleep = (rng.random(EXPERTS) < 0.2) & (np.arange(EXPERTS) > 0)
    picks[asleep], shares[asleep] = ASLEEP, 0
    return Advice(form, picks, shares.T.copy()), shares


def branch(learner, advice, action, loss):
    """The learner after a round in which it played `action`; its mixture, temperature and weights."""
    learner, sampler = copy.deepcopy(learner), Forced(action)
    memo = np.zeros(hr.Auto().memo_size(Problem(EXPERTS, ACTIONS)))
    round = Round(advice, memo, *learner.act(advice, memo, sampler))
    temperature, weights = learner.master.temperature(), learner.master.weights.copy()
    learner.learn(round, loss)
    return learner, sampler.mixture, temperature, weights


@pytest.mark.parametrize("form", [PICKED, SOFT])
@pytest.mark.parametrize("seed", range(2))
def test_each_step_of_the_proof_holds_on_every_path(form, seed):
    rng, learner = np.random.default_rng(seed), hr.Auto().start(Problem(EXPERTS, ACTIONS))
    h, disagreement, squares = math.log(200 * EXPERTS), 0.0, 0.0
    for _ in range(150):
        (advice, shares), master = draw_advice(form, rng), learner.master
        offered = np.flatnonzero(shares.any(axis=0))
        trial, phi, a, p = branch(learner, advice, offered[0], 0.0)
        proposal = trial.learned.proposal
        losses = 1.0 * (proposal == proposal.max()) if seed else rng.random(ACTIONS)
        after = {action: branch(learner, advice, action, losses[action])[0] for action in offered}
        every_z = np.array([one.master.losses - master.losses for one in after.values()])

        theta = np.vstack([proposal, shares])
        peaks = theta.max(axis=0).sum() - 1
        assert peaks <= (shares.max(axis=0).sum() if form == SOFT else len(offered) - 1) + SLACK
        assert phi == pytest.approx(p @ theta)
        assert phi[offered] @ every_z == pytest.approx(theta.any(axis=1) * ((theta - phi) @ losses), abs=1e-6)
        assert phi[offered] @ every_z**2 @ p <= 1.25 * peaks + SLACK
        assert every_z @ p == pytest.approx(0, abs=1e-6)
        assert every_z.min() >= -2 - a - SLACK

        drawn = rng.choice(len(offered), p=phi[offered])
        learner, s, before = after[offered[drawn]], p @ every_z[drawn] ** 2, master.gaps[0]["sum"]
        gap, disagreement, squares = learner.master.gaps[0]["sum"], disagreement + peaks, squares + s
        delta = gap - before
        assert before / h - SLACK <= a <= max(before / h, math.sqrt(disagreement)) + SLACK
        assert -SLACK <= a * delta <= 0.75 * s + delta + SLACK
        assert -learner.master.losses.min() <= gap + a * h + SLACK
        assert gap <= math.sqrt(1.5 * (h + 0.5) * squares) + 2 * h + 3


def regrets_when_fooled(rounds, seed):
    """Auto's and the learned expert's regret after each round, when the latter's favourite always loses."""
    bandit, advice = hr.Bandit(2, 2, seed=seed), np.array([0, 1])
    proposal = engine(bandit).learner.learned.proposal
    proposed, played = np.zeros((rounds, 2)), np.zeros(rounds)
    for round in range(rounds):
        decision = bandit.choose(advice)
        proposed[round] = proposal  # fixed before the action was drawn
        played[round] = loss = float(decision.action == proposal.argmax())
        bandit.update(decision.id, loss=loss)
    best = np.eye(2)[proposed.argmax(axis=1)].cumsum(axis=0).min(axis=1)
    return played.cumsum() - best, proposed.max(axis=1).cumsum() - best


def test_when_the_learned_expert_is_fooled_regret_grows_no_faster_than_a_square_root():
    rounds = np.array([4_000, 16_000, 64_000, 256_000])
    runs = [regrets_when_fooled(rounds[-1], seed) for seed in range(3)]
    auto, learned = np.mean(runs, axis=0)[:, rounds - 1]
    bound = [bounds.auto(experts=2, rounds=count, capacity=1) for count in rounds]
    assert (auto < bound).all()
    assert learned[-1] > bound[-1]
    assert np.polyfit(np.log(rounds), np.log(auto), 1)[0] <= 0.5
