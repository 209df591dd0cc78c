"""Use hedgerow's environments in gymnasium."""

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
    """A gymnasium environment in which an episode is a number of rounds, and a reward is 1 minus the loss.

    The observation is the advice for the next choice: [N, K] probabilities, where a row of zeros abstains. If
    there are no experts, it is always 0.

    Args:
        environment: One of `hedgerow.environments`.
        rounds: The length of an episode. The default is the environment's own length, if it has one.

    Raises:
        UnsupportedError: The environment uses restricted advice, which an observation would reveal.
        InputError: `rounds` is invalid, or is missing for an environment that never ends.

    Example:
        >>> from hedgerow.environments import Bernoulli
        >>> env = Env(Bernoulli(rewards=[0.0, 1.0]), rounds=1)
        >>> observation, info = env.reset(seed=0)
        >>> env.step(1)[1:4]
        (1.0, False, True)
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
        advice = spaces.Box(0, 1, shape, np.float64)
        self.observation_space = advice if problem.advised else spaces.Discrete(1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: The episode's seed, which gives the same rounds as it does in `simulate`. By default one is
                drawn.
            options: Ignored.

        Returns:
            The first observation, and an empty info dict.
        """
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**63))
        self._seed, self._round = drawn if seed is None else seed, 0
        self._world, self._stream = self.environment.start(self._seed), new_stream(self._seed, WORLD)
        advance(self._world, 0, -1, self._stream)
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one round.

        Args:
            action: The action's position.

        Returns:
            The tuple (observation, reward, terminated, truncated, info). `terminated` is always false, and
            `truncated` is true after the last round. `info["mean_rewards"]` holds every action's mean reward
            in the round just played, for measuring regret.

        Raises:
            InputError: The action is out of range, or no episode is under way.
        """
        if self._round >= self.rounds:
            raise InputError("no episode is under way: call reset first")
        action = checks.whole("the action", np.asarray(action)[()], 0, self._problem.actions - 1)
        reward = 1 - outcome(self._world, action, self._stream)
        info = {"mean_rewards": 1 - self._world.losses}
        self._round += 1
        if not (truncated := self._round == self.rounds):
            advance(self._world, self._round, action, self._stream)
        return self._observe(), float(reward), False, truncated, info

    def _observe(self) -> Any:
        advice = self._world.advice
        if not self._problem.advised:
            return np.int64(0)
        shares = advice if advice.ndim == 2 else advice[:, None] == np.arange(self._problem.actions)
        return np.minimum(shares, 1.0, dtype=np.float64)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore the state into a new world, since copying separates arrays that were views of each other."""
        vars(self).update(state)
        self._world = self.environment.start(self._seed)
        copy_arrays(self._world, state["_world"])


def copy_arrays(new: Any, old: Any) -> None:
    """Copy the contents of each array in the nested tuple `old` into the same array of `new`."""
    if isinstance(new, tuple):
        for pair in zip(new, old, strict=True):
            copy_arrays(*pair)
    elif isinstance(new, np.ndarray) and not np.array_equal(new, old):
        new[...] = old


@entry
def advance(world: World, round: int, previous: int, stream: RandomStream) -> None:
    world.advance(round, previous, stream)


@entry
def outcome(world: World, action: int, stream: RandomStream) -> float:
    return world.outcome(action, stream)


gymnasium.register("hedgerow/Environment-v0", f"{__name__}:Env")
