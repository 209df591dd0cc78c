import math

import numpy as np
import pytest

from hedgerow.kernels.compiler.elementary import exp, log
from hedgerow.kernels.compiler.jit import entry
from hedgerow.kernels.stream import LEARNER, WORLD, locate, new_stream, seed_sequence
from hedgerow.kernels.sum_tree import new_sum_tree


@entry
def tabulate(xs, exps, logs):
    for i in range(len(xs)):
        exps[i], logs[i] = exp(xs[i]), log(abs(xs[i]))


@entry
def draw(stream, uniforms, gammas):
    for i in range(len(uniforms)):
        uniforms[i] = stream.uniform()
    for i in range(len(gammas)):
        gammas[i] = stream.gamma(2.5)


def test_exp_and_log_are_as_good_as_the_librarys():
    xs = np.concatenate([np.linspace(-599, 699, 10_000), -np.logspace(-300, 300, 1000), [1, -np.inf]])
    exps, logs = np.zeros((2, len(xs)))
    tabulate(xs, exps, logs)
    np.testing.assert_allclose(exps, np.exp(np.maximum(xs, -600)), rtol=1e-15)
    np.testing.assert_allclose(logs[:-1], np.log(abs(xs[:-1])), rtol=1e-15)


def test_the_stream_is_numpys_and_its_purposes_differ():
    uniforms, others, gammas = np.zeros((3, 50_000))
    draw(new_stream(1, LEARNER), uniforms, gammas)
    assert (uniforms == np.random.Generator(np.random.SFC64(seed_sequence(1, LEARNER))).random(50_000)).all()
    draw(new_stream(1, WORLD), others, gammas)
    assert abs(np.corrcoef(uniforms, others)[0, 1]) < 0.02
    assert [gammas.mean(), gammas.var()] == pytest.approx([2.5, 2.5], rel=0.03)


@pytest.mark.parametrize("uniform", [0.0, math.nextafter(1, 0), 1.0])
def test_a_weight_of_zero_is_never_drawn(uniform):
    assert locate(np.array([0.0, 1.0, 0.0]), uniform) == 1
    tree = new_sum_tree(3)
    tree.set(0, 0.0)
    tree.set(2, 0.0)
    assert tree.draw(uniform) == (1, 1.0)
