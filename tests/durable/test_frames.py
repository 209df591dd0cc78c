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


def test_a_frame_is_read_by_the_rules_for_tables(make):
    bandit, ids = make(ACTIONS, EXPERTS), ["p", "q"]
    typed = pl.DataFrame({"A": ["X.", "none"], "b:y": ["33.3%", None], "b:Z": [0.666, None]})
    plain = [{"a": "x", "b": {"y": 33.3 / 100, "z": 0.666}}, {}]
    assert list(bandit.choose_many(typed, ids=ids)) == list(bandit.choose_many(plain, ids=ids))
    with pytest.raises(InputError, match="no action 'X'"):
        bandit.choose_many([{"a": "X"}])
    for columns, message in [
        ({"a": ["x", "w"]}, "1.*no action 'w'"),
        ({"c": ["x"]}, "no expert 'c'"),
        ({"a:x": [0.5], "a:w": [0.5]}, "'a:w' is for none"),
        ({"a:x": [0.5], "a:y": [0.4]}, "sum to 1"),
        ({"a": ["x"], "a:x": [1.0]}, "two columns named 'a'"),
    ]:
        with pytest.raises(InputError, match=message):
            bandit.choose_many(pl.DataFrame(columns))


def test_a_frame_follows_actions_that_are_added_later(make):
    bandit, frame = make(ACTIONS, EXPERTS), pl.DataFrame({"a": ["X"]})
    assert bandit.choose_many(frame).actions.tolist() == ["x"]
    bandit.add_action("X")
    assert bandit.choose_many(frame).actions.tolist() == ["X"]


def test_cells_may_hold_positions_or_lists(make):
    bandit = make(ACTIONS, EXPERTS)
    for _ in range(2):
        assert bandit.choose_many(pl.DataFrame({"a": [2], "b": [-1]})).actions.tolist() == ["z"]
        assert bandit.choose_many(pl.DataFrame({"a": [[0.0, 1.0, 0.0]]})).actions.tolist() == ["y"]
