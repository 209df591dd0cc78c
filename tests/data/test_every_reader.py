"""One table gives the same names and advice to replay, capacity, evaluate, a warm start and a bandit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hedgerow as hr
from hedgerow.data.files import delimited
from hedgerow.data.replay.table import read_advice_table, read_replay_table
from hedgerow.errors import InputError

PETS = ["cat", "dog", "owl"]
THIRDS = dict.fromkeys(PETS, 1 / 3)

# The actions, the label or action played in each row, the columns of advice, and what expert "e" advises.
CASES = {
    "rounded probabilities": (PETS, PETS, {f"e:{pet}": ["0.33"] * 3 for pet in PETS}, [THIRDS] * 3),
    "none abstains": (PETS, PETS, {"e": ["none", "dog", "None"]}, [None, "dog", None]),
    "none is an action": (
        ["cat", "none"], ["cat", "cat", "none"], {"e": ["None", "cat", "none"]}, ["none", "cat", "none"]
    ),
    "a dash is an action": (["-", "cat"], ["cat", "-"], {"e": ["-", "?"]}, ["-", None]),
    "other abstentions": (
        PETS, [*PETS, *PETS], {"e": ["NA", "-", "?", "null", None, "cat"]}, [None] * 5 + ["cat"]
    ),
    "a full stop": (["a", "b"], ["a", "b"], {"e": ["a.", "B."]}, ["a", "b"]),
    "case in advice": (PETS, PETS, {"e": ["Cat", " DOG ", "cat"]}, ["cat", "dog", "cat"]),
    "Cat beside cat": (["cat", "dog"], ["cat", "Cat", "dog", "cat"], {"e": ["cat", "Cat"] * 2}, ["cat"] * 4),
    "each case has a column": (
        ["Cat", "cat"], ["cat", "Cat"], {"e:cat": ["1", "0"], "e:Cat": ["0", "1"]}, ["cat", "Cat"]
    ),
    "numbers": (["1", "2"], ["1", "2.0"], {"e": ["2.0", "01"]}, ["2", "1"]),
    "blanks among probabilities": (
        ["0", "1"], ["0", "1", "1"], {"e:0": ["1", None, None], "e:1": [None, "1", None]}, ["0", "1", None]
    ),
    "typed probabilities": (
        PETS, PETS, {"e:Cat": ["25%", "0,000", "NA"], "e: owl": ["0,75", "1,000", "0"]},
        [{"cat": 0.25, "owl": 0.75}, "owl", None],
    ),
    "colons in an action": (
        ["gpt", "llama:8b"], ["gpt", "llama:8b"], {"e:llama:8b": ["1", "0"], "e:gpt": ["0", "1"]},
        ["llama:8b", "gpt"],
    ),
}  # fmt: skip


def as_shares(advice, actions):
    """Return rows of advice, each a name, probabilities by name or None, as an array [T, K]."""
    rows = [{} if one is None else {one: 1} if isinstance(one, str) else one for one in advice]
    return np.array([[row.get(action, 0) for action in actions] for row in rows], float)


class Sources:
    """One table in the shape that each reader needs. The expert "truth" always names the label."""

    def __init__(self, folder, labels, columns):
        self.advice = pl.DataFrame(columns | {"truth": labels})
        self.rewards = np.linspace(0.1, 0.9, len(labels))
        self.table, self.log = folder / "table.csv", folder / "log.csv"
        self.advice.with_columns(label="truth").write_csv(self.table)
        self.advice.with_columns(action="truth", probability=0.5, reward=self.rewards).write_csv(self.log)


@pytest.fixture(params=[1, 10**6], ids=["a row a chunk", "one chunk"])
def sources(request, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", request.param)
    return lambda labels, columns: Sources(tmp_path, labels, columns)


@pytest.mark.parametrize("case", CASES)
def test_every_reader_agrees(sources, case):
    actions, labels, columns, meant = CASES[case]
    given, experts = sources(labels, columns), ["e", "truth"]
    truth = [{"Cat": "cat", "2.0": "2"}[label] if label not in actions else label for label in labels]
    expected = np.stack([as_shares(meant, actions), as_shares(truth, actions)], axis=1)

    for table in read_replay_table(given.table), read_advice_table(given.table):
        assert (table.experts, table.actions) == (experts, actions)
        found = table.advice if table.advice.ndim == 3 else table.advice[..., None] == np.arange(len(actions))
        np.testing.assert_allclose(found, expected)

    clean = {"action": truth, "probability": [0.5] * len(truth), "reward": given.rewards}
    arrays = {name: expected[:, i] for i, name in enumerate(experts)}
    wanted = hr.evaluate(clean, arrays, actions=actions).to_dict()["policies"]
    found = hr.evaluate(given.log, experts).to_dict()["policies"]
    for name in experts:
        for figure in "rows", "ips", "dr":
            assert found[name][figure] == pytest.approx(wanted[name][figure])

    read, told = (hr.Bandit(actions, experts, "adaptive", seed=0) for _ in range(2))
    assert read.warm_start(given.log) == told.warm_start(clean, expected)
    np.testing.assert_allclose(read.weights, told.weights)

    for frame in given.advice, pd.DataFrame(given.advice.to_dict(as_series=False)):
        for _ in range(5):
            found, wanted = read.choose_many(frame), told.choose_many(expected)
            assert found.actions.tolist() == wanted.actions.tolist()
            np.testing.assert_allclose(found.probabilities, wanted.probabilities)


@pytest.mark.parametrize(
    "cells",
    [["0.32", "0.33", "0.33"], ["0.34", "0.34", "0.34"], ["-0.1", "0.6", "0.5"], ["half", "0.5", "0"]],
)
def test_every_reader_refuses_the_same_probabilities(sources, cells):
    columns = {f"e:{pet}": ["0.33", "0.33", cell] for pet, cell in zip(PETS, cells, strict=True)}
    given, bandit = sources(PETS, columns), hr.Bandit(PETS, ["e", "truth"], "adaptive")
    for read, source, place in [
        (read_replay_table, given.table, "line 4"),
        (read_advice_table, given.table, "line 4"),
        (lambda log: hr.evaluate(log, "e"), given.log, "line 4"),
        (bandit.warm_start, given.log, "line 4"),
        (bandit.choose_many, given.advice, "row 2"),
    ]:
        with pytest.raises(InputError, match=f"{place}.*probabilit"):
            read(source)


@pytest.mark.parametrize(
    ("shares", "valid"),
    [
        ([0.33, 0.33, 0.33], True),
        ([0.49, 0.5], True),
        ([0.48, 0.5], False),
        ([0.0476] * 20, True),
        ([0.0472] * 20, False),
        ([-0.001, 1.0], False),
        ([np.nan, 1.0], False),
    ],
)
def test_arrays_and_mappings_follow_the_same_rule(shares, valid):
    count, advice = len(shares), np.array([shares])
    bandit, log = hr.Bandit(count, 1), {"action": [0], "probability": [0.5], "reward": [1]}
    for use in [
        lambda: bandit.choose(advice),
        lambda: bandit.choose({0: dict(enumerate(shares))}),
        lambda: hr.capacity(advice),
        lambda: hr.evaluate(log, {"array": advice}),
        lambda: hr.evaluate(log, {"function": lambda context: shares}),
        lambda: hr.environments.Table(losses=np.zeros((1, count)), advice=advice[None]),
    ]:
        if valid:
            use()
        else:
            with pytest.raises(InputError):
                use()
    assert (hr.Panel({"e": lambda context: shares}, count).advise([0])["e"] is not None) == valid
