import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from hedgerow.data.files import delimited
from hedgerow.data.files.table_file import TableFile
from hedgerow.data.names import action_key
from hedgerow.errors import InputError


def read(source, **options):
    table = TableFile(source, **options)
    action, reward = table.column("action"), table.column("reward")
    chunks = list(table.chunks([action, reward]))
    actions = [cell and action_key(cell) for chunk in chunks for cell in chunk.frame[action]]
    rewards = np.concatenate([chunk.numbers(reward) for chunk in chunks]).tolist()
    return actions, rewards, [line for chunk in chunks for line in chunk.lines]


@pytest.fixture
def write(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("block", [1, 7, 10_000])
@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("action,reward\na,0.5\nb,1", [2, 3]),
        ("\ufeff Action ;REWARD\r\nA;0,5\r\nb ;1\r\n\r\n", [2, 3]),
        ("action\treward\ra\t50%\rb\tTRUE\r", [2, 3]),
        ("My export\n\naction,reward\na,0.5\n,\n  \nb,1\n", [4, 7]),
        ("sep=;\naction;reward\na;.5\nb;1\n", [3, 4]),
        (',action,note,reward\n0,a,"two\nlines, one cell",0.5\n1,b,5" disk,1\n', [2, 4]),
        ('"action", "reward"\n"a", "0.5"\n"b", "1"\n', [2, 3]),
        ("action,reward\na,0.5,\nb,1,\n", [2, 3]),
        ("action,reward\na,0.5\naction,reward\nb,1\n", [2, 4]),
    ],
)
def test_text_as_people_save_it(write, monkeypatch, text, lines, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    assert read(write(text)) == (["a", "b"], [0.5, 1.0], lines)


def test_every_format_gives_the_same_cells(write, tmp_path):
    data = {"action": ["a", None, "3.0"], "reward": [0.5, 1.0, 0.25]}
    frame = pl.DataFrame(data)
    frame.write_parquet(tmp_path / "t[1].parquet")
    frame.write_excel(tmp_path / "t.xlsx")
    zipped = write(gzip.compress(frame.write_csv().encode()), "t.csv.gz")
    mixed = pd.DataFrame(data | {"action": ["a", np.nan, 3]})
    for source in [frame, frame.lazy(), mixed, zipped, tmp_path / "t[1].parquet", tmp_path / "t.xlsx"]:
        assert read(source)[:2] == (["a", None, "3"], [0.5, 1.0, 0.25])


def test_a_workbook_is_searched_for_its_table(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        for row, cells in {1: ["Title"], 3: ["action", "reward"], 4: [3, 0.5], 6: ["b", "1"]}.items():
            sheet.write_row(row, 1, cells)
    assert read(tmp_path / "t.xlsx", expect=["reward"]) == (["3", "b"], [0.5, 1.0], [5, 7])
    with pytest.raises(InputError, match="--sheet"):
        read(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("action,reward\n", "no rows"),
        ("action,rewards\na,1\n", "did you mean 'rewards'"),
        ("action,reward,reward\na,1,1\n", "2 columns named 'reward'"),
        ("action,reward\na,1\nb\n", "line 3: 1 cells under 2 headers"),
        ("action,reward\na,1\nb,0,5\nc,1\nd,1\n", "line 3: 3 cells"),
        ('action,reward\na,1\n"b,1\nc,1\n', "line 3: a quote"),
        ("action,reward\n\na,1\nb,inf\n", "line 4, column 'reward': 'inf' is not a finite number"),
        ('action,reward\na,"1,234"\n', "line 2, column 'reward': '1,234' can be read two ways"),
        ("action,reward\né,1\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_faults_are_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read(write(text))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.csv.gz"])
def test_a_damaged_file_is_refused(write, name):
    with pytest.raises(InputError, match="cannot be read"):
        read(write("action,reward\na,1\n", name))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ([" 1", "(2)", "\N{MINUS SIGN}3", "4-", "$5", "1 000", "no"], [1, -2, -3, -4, 5, 1000, 0]),
        (["1,234", "0,5", "1.234,5", "1.000"], [1.234, 0.5, 1234.5, 1000]),
        (["1,234", "2,000.5"], [1234, 2000.5]),
        (["1,234", "1 2", "x", None], [None] * 4),
    ],
)
def test_typed_numbers(cells, numbers):
    (chunk,) = TableFile({"cells": cells}).chunks()
    assert chunk.optional_numbers("cells").fill_nan(None).to_list() == numbers


@pytest.mark.parametrize("block", [1, 10_000])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234", "7", "0,5"], [1.234, 7, 0.5]),
        (["1.234", "7", "0,5"], [1234, 7, 0.5]),
        (["$1,234", "7", "2,000.5"], [1234, 7, 2000.5]),
        (["1.234", "7", "2.087"], [1.234, 7, 2.087]),
        (["1.234", "0.5", "0,5"], [1.234, 0.5, 0.5]),
        (["1.234.567", "1,234,567", "0,5"], [1234567, 1234567, 0.5]),
    ],
)
def test_a_whole_column_decides_what_a_separator_means(write, monkeypatch, cells, numbers, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    for order in 1, -1:
        for separator in ";,":
            rows = [f'a{separator}"{cell}"' for cell in cells[::order]]
            assert read(write("\n".join([f"action{separator}reward", *rows])))[1] == numbers[::order]


@pytest.mark.parametrize("block", [1, 10_000])
def test_decimal_commas_anywhere_make_a_lone_point_ambiguous(write, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    with pytest.raises(InputError, match=r"line 2, column 'reward': '2\.087' can be read two ways"):
        read(write("action;reward;cost\na;2.087;1\nb;3;0,5\n"))


def test_action_keys():
    assert len({action_key(text) for text in ["3", "3.0", " 3", "03", "3,0"]}) == 1
    assert action_key("Cat") == action_key("cat ")
    assert action_key("B.") == action_key("b")
    assert action_key("30") != action_key("3")
    assert action_key("1" * 29 + "1") != action_key("1" * 29 + "2")
