import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.data.logs import lines
from hedgerow.data.logs.options import LogOptions
from hedgerow.data.logs.sources import open_log
from hedgerow.errors import InputError

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def read(text, name="log.txt", **options):
        data = text if isinstance(text, bytes) else text.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        log = open_log(folder / name, LogOptions(**options))
        rows = [
            row | {"context": context}
            for batch in log.batches()
            for row, context in zip(batch.rows.to_dicts(), batch.contexts(), strict=True)
        ]
        return rows, log

    return read


def outcomes(rows):
    return [(row["action"], row["reward"], row["probability"]) for row in rows]


def decision(**changes):
    record = {"_label_cost": -1, "_label_probability": 0.25, "_label_Action": 2, "_labelIndex": 1}
    record |= {"EventId": "e1", "a": [2, 1, 3], "p": [0.25, 0.5, 0.25]}
    record |= {"c": {"u": {"k": 1}, "_multi": [{"_tag": "x"}, {"_tag": "y"}, {"_tag": "z"}]}}
    return json.dumps({key: value for key, value in (record | changes).items() if value is not None}) + "\n"


@pytest.mark.parametrize("name", ["log.txt", "log.vw.gz"])
def test_cb(read, name):
    text = "\ufeff2:-1:0.25 'ev17 |user tier=gold\r\n\nnote\t1:0:0.5 ev18| a\n| unlabelled\n2 3:-1:.5 | x"
    rows, log = read(text, name, actions=3)
    assert log.format == "vw-cb"
    assert outcomes(rows) == [("2", 1, 0.25), ("1", 0, 0.5), ("3", 1, 0.5)]
    assert [(row["line"], row["index"], row["id"]) for row in rows] == [
        (1, 0, "ev17"),
        (3, 1, "ev18"),
        (5, 3, None),
    ]
    assert [row["offered"] for row in rows] == [None, None, ["2", "3"]]
    assert log.skipped == {"no label": 1}


def test_cb_uses_the_first_token_with_a_cost_and_a_probability(read):
    assert outcomes(read("1:0 2:-1:0.7 3:0:0.1 | a", actions=3)[0]) == [("2", 1, 0.7)]


def test_features(read):
    (row,), _ = read("1:0:1 |user:2 age:31 k=v tier:gold zero:0 | a a", actions=1)
    assert row["context"] == {"user": {"age": 62, "k=v": 2, "tier=gold": 2}, "": {"a": 2}}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"1:0:{chance} | a", "the probability is") for chance in ("-0.69", "0", "1.5", "50")),
        ("1:0 | a", "the probability is missing"),
        *((f"1:{rest} | a", "the label") for rest in ("0:", "abc:0.5", "nan:0.5", "inf:0.5", "0:0.5:1")),
        ("1:1e999:0.5 | a", "the reward is -inf"),
        *((f"{action}:0:0.5 | a", "from 1 to 2") for action in ("0", "3", "cat")),
        ("1:-1:0.5| a", "touches the bar"),
    ],
)
def test_a_bad_cb_line_is_refused_or_counted(read, line, cause):
    text = f"1:0:0.5 | a\n{line}\n2:0:0.5 | a\n"
    with pytest.raises(InputError, match=f"log.txt, line 2: .*{cause}"):
        read(text, actions=2)
    rows, log = read(text, actions=2, skip_bad_rows=True)
    assert (len(rows), log.skipped.total(), log.bad_rows) == (2, 1, 1)


def test_the_first_fault_is_the_one_named(read):
    with pytest.raises(InputError, match="line 1: the probability"):
        read("1:0:2 | a\n1:x:1 | a\n", actions=2)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("1:0:0.5 | a", {}, "--actions"),
        ("1:1:0.5 | a", {"actions": 2}, "minus the cost.*--bounds"),
        ("2 1:0:0.5 | a\n1 1:0:0.5 | a", {"actions": 2}, "--eval"),
        ('{"_labelIndex":0,"_label_Cost":1,"_multi":[{"a":1}]}', {}, "--json"),
        ('{"c":{"_multi":[{}],"_slots":[{}]},"_outcomes":[{"_a":[0]}]}', {}, "multi-slot"),
        (decision(), {"reward": "click"}, "does not apply"),
    ],
)
def test_what_even_a_lenient_reading_refuses(read, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read(text, skip_bad_rows=True, **options)


def test_limits_and_damaged_gzip(read, monkeypatch, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(decision().encode() * 50)[:-20])
    with pytest.raises(InputError, match="cannot read"):
        open_log(tmp_path / "cut.gz", LogOptions())
    monkeypatch.setattr(lines, "MAX_LINE", 20)
    with pytest.raises(InputError, match="line 1: over 20 characters"):
        read(decision())


ADF = "shared 'e1|user tier=gold\n'a|item id=small\n7:-1:0.25 b|item id=large\nc|item id=small\n\n| id=x\n"


@pytest.mark.parametrize(
    ("naming", "offered"),
    [(None, ["0", "1", "2"]), ("id", ["small", "large", "small#2"]), ("tag", ["a", "b", "c"])],
)
def test_adf_plays_the_labelled_line(read, naming, offered):
    (row,), log = read(ADF, action=naming, skip_bad_rows=naming == "tag")
    assert (log.format, row["id"], row["offered"]) == ("vw-adf", "e1", offered)
    assert outcomes([row]) == [(offered[1], 1, 0.25)]
    assert row["context"]["user"] == {"tier=gold": 1}
    assert row["context"]["_multi"][1] == {"item": {"id=large": 1}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shared | u\n0:0:0.5 | a\nshared | u\n| a", "line 3: 'shared'"),
        ("shared | u\n0:0:0.5 | a\n0:0:0.5 | b", "line 3: a second cost"),
        ("shared | u\n0:0:0.5 | a\n  \n| b", "line 3: .*spaces"),
        ("shared| u\n0:0:0.5 | a\n| b", "line 1: 'shared'"),
    ],
)
def test_adf_blocks_that_would_be_misread(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_dsjson(read):
    orphan = '{"RewardValue":1,"EventId":"e0","Observations":[]}\n'
    apprentice = decision(_label_cost=0, _original_label_cost=-0.5, _label_Action=3)
    untagged = decision(c={"score": float("nan"), "_multi": [{}, {}, {}]})
    rows, log = read(orphan + decision() + decision(_skipLearn=True) + apprentice + untagged)
    assert outcomes(rows) == [("y", 1, 0.25), ("y", 0.5, 0.25), ("1", 1, 0.25)]
    assert [row["index"] for row in rows] == [0, 2, 3]
    assert rows[0]["context"]["u"] == {"k": 1}
    assert log.skipped == {"reward without a decision": 1, "never activated": 1}


@pytest.mark.parametrize("label", [0.25, 0.025])
def test_pdrop_counts_once(read, label):
    (row,), _ = read(decision(pdrop=0.9, _label_probability=label))
    assert (row["probability"], row["kept"]) == pytest.approx((0.25, 0.1))


@pytest.mark.parametrize(
    "change", [{"_labelIndex": 3}, {"_labelIndex": None}, {"a": []}, {"pdrop": 1}, {"_label_cost": "x"}]
)
def test_a_bad_decision_names_its_line(read, change):
    with pytest.raises(InputError, match="line 2"):
        read(decision() + decision(**change))


def test_a_damaged_dsjson_file(read):
    nans = decision(_label_cost=float("nan")) + decision(_label_cost="NaN")
    text = decision() + nans + "not JSON\n" + decision() + decision()[:50]
    with pytest.raises(InputError, match="line 2: the reward is nan"):
        read(text)
    rows, log = read(text, skip_bad_rows=True)
    assert [row["line"] for row in rows] == [1, 5]
    assert log.skipped == {"bad reward": 2, "not JSON": 2}


events = st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1), st.floats(1e-9, 1)), min_size=1, max_size=6)


@quick
@given(events, st.sampled_from(["\n", "\r\n"]), st.integers(1, 4))
def test_each_format_gives_back_what_was_written(read, events, newline, batch):
    cb = adf = ds = ""
    for action, reward, chance in events:
        cb += f"{action + 1}:{-reward}:{chance} | x\n"
        adf += "".join(f"0:{-reward}:{chance} " * (i == action) + "| x\n" for i in range(4)) + "\n"
        ds += decision(
            _label_cost=-reward, _label_probability=chance, _labelIndex=action, c={"_multi": [{}] * 4}
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BATCH_ROWS", batch)
        for text in (cb, adf, ds):
            rows, _ = read(text.replace("\n", newline), actions=4)
            assert [(row["code"], row["reward"], row["probability"]) for row in rows] == events
            assert [row["index"] for row in rows] == list(range(len(events)))


def survives(read, text, **options):
    """A reading gives valid rows or an InputError, and a lenient one agrees with a strict one that ends."""
    results = []
    for lenient in (False, True):
        try:
            rows, _ = read(text, skip_bad_rows=lenient, **options)
        except InputError:
            continue
        for row in rows:
            assert 0 < row["probability"] <= 1
            assert 0 <= row["reward"] <= 1
            assert row["action"] in (row["offered"] or ["1", "2"])
        results.append(outcomes(rows))
    assert all(result == results[0] for result in results)


PIECES = [
    "1:-1:0.5 |",
    "2:0:1 ",
    "shared |",
    "|",
    " ",
    "\t",
    "\n",
    "\n\n",
    "\r",
    ":",
    "'",
    "1",
    "0",
    "-",
    "e",
    "id=",
    "é",
    "\0",
]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join) | st.binary(max_size=40))
def test_fuzzed_text(read, text):
    survives(read, text, format="vw-cb", actions=2)
    survives(read, text, format="vw-adf")
    survives(read, text, format="vw-adf", action="id")


values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["_multi", "_tag"]), inner),
    max_leaves=5,
)
FIELDS = ["_label_cost", "_label_probability", "_labelIndex", "a", "p", "c", "pdrop", "EventId", "_skipLearn"]


@quick
@given(st.dictionaries(st.sampled_from(FIELDS), values, max_size=2), st.none() | st.integers(0, 200))
def test_fuzzed_dsjson(read, changes, cut):
    survives(read, decision() + decision(**changes)[:cut])


@pytest.mark.parametrize("value", ["[" * 100_000, '["NaN",' * 100_000, '"NaN\\ud800"', "9" * 5000])
def test_json_that_breaks_parsers(read, value):
    survives(read, decision() + decision(EventId="x").replace('"x"', value, 1))
