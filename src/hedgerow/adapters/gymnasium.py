"""hedgerow's environments as gymnasium's."""

from typing import Any

import numpy as np

from hedgerow import checks
from hedgerow.environments import Environment
from hedgerow.errors import InputError, MissingExtraError, UnsupportedError
from hedgerow.kernels.compiler.jit import entry
from hedgerow.kernels.simulate import World
from hedgerow.kernels.stream import WORLD, RandomStream, new_stream
from hedgerow.simulation.run import problem_of
from hedgerow.simulation.simulate import rounds_to_play

try:
    import gymnasium
except ImportError:
    raise MissingExtraError("The gymnasium adapter", "gymnasium") from None


class Env(gymnasium.Env[Any, Any]):
    """An episode is `rounds` rounds of `environment`, and a reward is 1 less the loss.

    The observation is the advice for the next choice: [N, K] probabilities, where a row of zeros abstains.
    With no experts it is always 0. A step's info holds every action's `mean_rewards`, to measure regret by.
    """

    def __init__(self, environment: Environment, rounds: int | None = None) -> None:
        self.environment, self.rounds = environment, rounds_to_play(environment, rounds)
        if environment.restricted:
            raise UnsupportedError(
                "observations show all the advice, so set environment.restricted = False first"
            )
        self._seed, self._round = 0, self.rounds
        self._world, self._stream = environment.start(0), new_stream(0, WORLD)
        self._problem = problem = problem_of(self._world)
        spaces, shape = gymnasium.spaces, (problem.experts, problem.actions)
        self.action_space = spaces.Discrete(problem.actions)
        self.observation_space = (
            spaces.Box(0, 1, shape, np.float64) if problem.advised else spaces.Discrete(1)
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**63))
        self._seed, self._round = drawn if seed is None else seed, 0
        self._world, self._stream = self.environment.start(self._seed), new_stream(self._seed, WORLD)
        advance(self._world, 0, -1, self._stream)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._round >= self.rounds:
            raise InputError("no episode is under way: call reset first")
        action = checks.whole("the action", np.asarray(action)[()], 0, self._problem.actions - 1)
        reward, info = (
            1 - outcome(self._world, action, self._stream),
            {"mean_rewards": 1 - self._world.losses},
        )
        self._round += 1
        if not (over := self._round == self.rounds):
            advance(self._world, self._round, action, self._stream)
        return self._observe(), float(reward), False, over, info

    def _observe(self) -> Any:
        advice = self._world.advice
        if not self._problem.advised:
            return np.int64(0)
        shares = advice if advice.ndim == 2 else advice[:, None] == np.arange(self._problem.actions)
        return np.minimum(shares, 1.0, dtype=np.float64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A world's arrays may be views of each other, which copying would part. So refill a new one."""
        vars(self).update(state)
        self._world = self.environment.start(self._seed)
        refill(self._world, state["_world"])


def refill(new: Any, old: Any) -> None:
    if isinstance(new, tuple):
        for pair in zip(new, old, strict=True):
            refill(*pair)
    elif isinstance(new, np.ndarray) and not np.array_equal(new, old):
        new[...] = old


@entry
def advance(world: World, round: int, previous: int, stream: RandomStream) -> None:
    world.advance(round, previous, stream)


@entry
def outcome(world: World, action: int, stream: RandomStream) -> float:
    return world.outcome(action, stream)


gymnasium.register("hedgerow/Environment-v0", f"{__name__}:Env")
