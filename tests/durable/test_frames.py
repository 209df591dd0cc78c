"""Requests held in pandas or Polars mean what plain ones do, wherever the bandit lives."""

import pandas as pd
import polars as pl
import pytest
from durable.helpers import ACTIONS, EXPERTS

from hedgerow.errors import InputError

ROWS = [{"b": "y", "a": "x"}, {"b": None, "a": "z"}, {"b": "x", "a": None}]


@pytest.mark.parametrize(
    "frame",
    [pl.DataFrame(ROWS), pd.DataFrame(ROWS, index=[7, 0, 3]), pd.DataFrame(ROWS, dtype="string")],
    ids=["polars", "pandas", "nullable"],
)
def test_a_frame_is_a_batch_and_an_empty_cell_abstains(make, frame):
    bandit = make(ACTIONS, EXPERTS)
    decisions = bandit.choose_many(frame, ids=["p", "q", "r"])
    assert decisions.actions[1:].tolist() == ["z", "x"]
    assert list(bandit.choose_many(ROWS, ids=["p", "q", "r"])) == list(decisions)


def test_a_series_is_one_request(make):
    bandit = make(ACTIONS, EXPERTS)
    assert bandit.choose(pd.DataFrame(ROWS).iloc[1]).action == "z"
    assert bandit.choose(pl.Series([None, "y"])).action == "y"
    assert bandit.choose({"a": pd.Series({"z": 1.0, "x": 0.0})}).action == "z"
    with pytest.raises(InputError):
        bandit.choose({"a": pd.NA})
    with pytest.raises(InputError, match="two columns named 'a'"):
        bandit.choose_many(pd.DataFrame([["x", "y"]], columns=["a", "a"]))


def test_a_shuffled_index_does_not_swap_the_ids(make):
    bandit = make(ACTIONS, EXPERTS)
    requests = pd.DataFrame({"id": ["p", "q"], "allowed": [["x"], ["y"]]}, index=[1, 0])
    for _ in range(2):
        bandit.choose_many([{}, {}], eligible=requests["allowed"], ids=requests["id"])
    assert bandit.choose({}, eligible=["x"], id="p").action == "x"
    assert bandit.counts["decisions"] == 2
