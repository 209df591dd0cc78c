import copy

import numpy as np
import pytest

import hedgerow as hr
from hedgerow import environments
from hedgerow.errors import InputError

gymnasium = pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env  # noqa: E402

from hedgerow.adapters.gymnasium import Env  # noqa: E402

TABLE = environments.Table(rewards=[[1, 0], [0.25, 0.5], [0, 1]], advice=[[0, -1], [1, 0], [1, 1]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "environment",
    [
        environments.Bernoulli(rewards=[0.2, 0.7]),
        environments.Switching(rewards=[[0.2, 0.7], [0.9, 0.1]], every=2, advice=[[0.5, 0.5], [0.0, 1.0]]),
        environments.Experts(5, 3),
        environments.Adversary(3),
        environments.StickyAdvice(2, 3, gap=0.1),
        TABLE,
    ],
)
def test_gymnasium_accepts_it(environment):
    check_env(gymnasium.make("hedgerow/Environment-v0", environment=environment, rounds=3).unwrapped)


def test_a_table_is_played_row_by_row_even_in_a_copy():
    env = Env(TABLE)
    assert env.reset(seed=0)[0].tolist() == [[1, 0], [0, 0]]
    for one in copy.deepcopy(env), env:
        observations, rewards, terminated, truncated, infos = zip(*map(one.step, [0, 0, 0]), strict=True)
        assert np.array(observations[:2]).tolist() == [[[0, 1], [1, 0]], [[0, 1], [0, 1]]]
        assert (rewards, any(terminated), truncated) == ((1, 0.25, 0), False, (False, False, True))
        assert infos[1]["mean_rewards"].tolist() == [0.25, 0.5]
    with pytest.raises(InputError, match="reset"):
        env.step(0)


def test_a_seed_gives_the_world_that_simulate_has():
    environment = environments.Experts(6, 3)
    env, bandit, loss = Env(environment, 200), hr.Bandit(3, 6, hr.Exp4(horizon=200), seed=5), 0
    advice, _ = env.reset(seed=5)
    for _ in range(200):
        decision = bandit.choose(advice.argmax(axis=1))
        advice, reward, _, _, info = env.step(decision.action)
        bandit.update(decision.id, reward)
        loss += 1 - info["mean_rewards"][decision.action]
    assert loss == pytest.approx(hr.simulate("exp4", environment, 200, [5]).losses.item())


def test_refusals():
    env = Env(TABLE)
    env.reset()
    for action in 2, -1, 0.5, [0]:
        with pytest.raises(InputError, match="the action"):
            env.step(action)
    with pytest.raises(InputError, match="rounds"):
        Env(TABLE, 4)
    with pytest.raises(InputError, match="restricted"):
        Env(environments.PlantedExpert(8, 4, gap=0.1), 10)
