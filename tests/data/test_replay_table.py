import numpy as np
import pandas as pd
import polars as pl
import pytest

from hedgerow.data.files import delimited
from hedgerow.data.replay import advice
from hedgerow.data.replay.table import read_replay_table
from hedgerow.errors import InputError


@pytest.fixture(params=[5, 10**6], ids=["a row a chunk", "one chunk"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", request.param)

    def read(*lines, **options):
        (tmp_path / "t.csv").write_text("\n".join(lines), encoding="utf-8")
        return read_replay_table(tmp_path / "t.csv", **options)

    return read


def test_labels_names_and_abstentions(read):
    table = read("Label,a,b", "10,10.0,", "2, 2E+00,NA", "cat,Cat ,2")
    assert (table.actions, table.experts, table.cautions) == (["2", "10", "cat"], ["a", "b"], [])
    assert table.labels.tolist() == [1, 0, 2]
    assert table.advice.tolist() == [[1, -1], [0, -1], [2, 0]]
    assert table.advice.dtype == np.int16
    assert table.advice.flags.c_contiguous


def test_rewards_become_losses(read):
    table = read("reward:x,Reward: y,e", "10,-10,Y", "0,5,x", bounds=(-10, 10))
    assert table.losses.tolist() == [[0, 1], [0.5, 0.25]]
    assert table.advice.tolist() == [[1], [0]]
    assert table.scale.from_loss(0.25) == 5


def test_a_table_without_experts(read):
    table = read("id,loss:x,loss:y", "1,0,1", "2,1,0", "3,1,1", rows=2)
    assert (table.experts, table.advice, table.losses.tolist()) == (None, None, [[0, 1], [1, 0]])


def test_probabilities_beside_names(read):
    table = read("label,m:b,m:a,m:c,named", "a,0.33,0.33,0.33,b", "b,,,,a", "c,,25%,0.75,")
    assert table.experts == ["m", "named"]
    third = [1 / 3] * 3
    np.testing.assert_allclose(
        table.advice, [[third, [0, 1, 0]], [[0, 0, 0], [1, 0, 0]], [[0.25, 0, 0.75], [0, 0, 0]]]
    )


def test_colons_inside_names(read):
    header = "loss:llama:8b,loss:gpt,always:gpt,mix:v2:llama:8b,mix:v2:gpt"
    table = read(header, "0,1,gpt,0.5,0.5", "1,0,gpt,1,0")
    assert (table.actions, table.experts) == (["llama:8b", "gpt"], ["always:gpt", "mix:v2"])
    assert read("label,w:0,w:1", "0,1,1", "1,1,1", "1,0,1").experts == ["w:0", "w:1"]
    assert read("label,w:0,w:1", "0,1,0", "1,1,0", "1,0,1").experts == ["w"]


def test_other_columns_are_never_silently_experts(read):
    rows = [f"{i},{i},2024-05-{i + 1:02},word {i},maths,0.{i}5,,{i},{i % 3},0" for i in range(14)]
    table = read("n,label,when,prompt,subject,score,notes,user_id,model,constant", *rows)
    assert table.experts == ["model", "constant"]
    assert list(table.left_out) == ["n", "when", "prompt", "subject", "score", "notes", "user_id"]
    assert "'n'" in table.cautions[0]


def test_a_note_far_down_an_empty_column_is_no_expert(read):
    assert read("label,e,note", *["a,a,", "b,a,"] * 20, "a,b,check this").experts == ["e"]


def test_choosing_columns(read):
    lines = "label,id,m1,m2,p:a,p:b", "a,a,a,b,1,0", "b,a,b,b,0.5,0.5"
    assert read(*lines, experts=["ID", "m*"]).experts == ["id", "m1", "m2"]
    table = read(*lines, ignore=["id, p"])
    assert (table.experts, table.cautions) == (["m1", "m2"], [])


def test_advice_that_is_never_right_is_an_action_and_is_mentioned(read):
    table = read("label,e", "a,a", "b,bb", "b,b")
    assert table.actions == ["a", "b", "bb"]
    assert "'bb'" in table.cautions[0]
    assert "advises 'about b'" in read("label,e", "a,a", "about b,b", "b,b").cautions[0]


def test_case_is_kept_only_where_it_is_declared(read):
    merged = read("label,e", *["a,a", "A,A"] * 4)
    assert merged.actions == ["a"]
    assert "'a' and 'A' were read as one action; --exact-names" in merged.cautions[0]
    assert read("label,e", *["a,a", "A,A"] * 4, exact_names=True).actions == ["A", "a"]
    assert read("label,m:a,m:A", "a,1,0", "A,0,1").labels.tolist() == [1, 0]
    assert read("label,e", *["a,a", "A,a", "a,A", "b,b"] * 4).actions == ["a", "b"]
    assert read("label,e", "a,a", "A,a", "NA,NA", exact_names=True).actions == ["A", "a", "NA"]
    assert read("loss:3.1,loss:3.10,e", "0,1,3.10", "0,1,3.1").advice.tolist() == [[1], [0]]


def test_none_abstains_unless_it_is_an_action(read):
    assert read("label,e", "a,None", "b,b").advice.tolist() == [[-1], [1]]
    assert read("label,e", "a,None", "none,a").advice.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["label,e", "a,a", ",a"], {}, "line 3, column 'label': the label is missing"),
        (["label,e", "a,a", "NaN,a"], {}, "line 3, column 'label': the label is missing"),
        (["label,e", "a,a", "#REF!,a"], {}, "line 3, column 'label': the label is missing"),
        (["loss:a;loss:b", "0,5;2.087"], {"bounds": (0, 5000)}, "'2.087' can be read two ways"),
        (["label,e", "1,1", "Total,1"], {}, "line 3, column 'label': .* totals"),
        (["loss:a,loss:b", "0,1", "0,1.2"], {}, "line 3, column 'loss:b': '1.2' is outside"),
        (["loss:a,loss:b", "0,"], {}, "line 2, column 'loss:b': an empty cell"),
        (["loss:a,loss:b,e", "0,1,a", "0,1,c"], {}, "line 3, column 'e': 'c' is not one of"),
        (["loss:a,loss:A,loss:Ab,loss:aB,e", "0,1,0,0,a", "0,1,0,0,ab"], {}, "line 3, column 'e'"),
        (["label,m:a,m:b", "a,0.5,0.5", "b,0.5,0.4"], {}, r"line 3, column 'm:\*': .* sum to 0.9"),
        (["label,m:a,m:b", "a,-0.5,1.5"], {}, "line 2, column 'm:a': '-0.5' is not a probability"),
        (["loss:a,loss:b,m:a,m:c", "0,1,0.5,0.5"], {}, "'m:c' is for none"),
        (["loss:a,reward:b", "0,1"], {}, "both loss: and reward:"),
        (["loss:1,loss:1.0", "0,1"], {}, "same action"),
        (["truth,e", "a,a"], {}, "--label"),
        (["label,e", "a,x", "b,y"], {}, "no experts"),
        (["label,e", "a,a"], {"bounds": (0, 2)}, "Bounds apply"),
        (["loss:a,loss:b", "0,1"], {"bounds": (1, 1)}, "Bounds must"),
        (["label,e", "a,a"], {"ignore": ["f"]}, "no column 'f'"),
        (["label,e", "a,a"], {"rows": 0}, "rows must"),
    ],
)
def test_faults_name_their_place(read, lines, options, message):
    with pytest.raises(InputError, match=message):
        read(*lines, **options)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(advice, "MAX_TABLE_ACTIONS", 2)
    with pytest.raises(InputError, match=r"line 4, .* more than 2 different actions"):
        read("label,e", "a,a", "b,b", "c,c")
    monkeypatch.setattr(advice, "MAX_BYTES", 20)
    with pytest.raises(InputError, match="limit"):
        read("loss:a,loss:b", "0,1", "0,1")


def test_pandas_floats_are_the_integers_they_stand_for():
    frame = pd.DataFrame({"label": [1, 2, 2], "e": [1, np.nan, 2], "at": pd.date_range("2024", periods=3)})
    table = read_replay_table(frame)
    assert (table.advice.tolist(), list(table.left_out)) == ([[0], [-1], [1]], ["at"])


def test_nested_columns_are_left_out():
    table = read_replay_table(pl.DataFrame({"label": [1, 2], "e": [1, 1], "embedding": [[0.1], [0.2]]}))
    assert table.experts == ["e"]


def test_more_actions_than_sixteen_bits_hold():
    labels = np.random.default_rng(0).permutation(33_000)
    table = read_replay_table(pl.DataFrame({"label": labels, "e": labels}))
    assert table.advice.dtype == np.int32
    assert (table.advice[:, 0] == labels).all()
    assert (table.labels == labels).all()
