import json
import os
import subprocess
import sys

import numpy as np
import pytest

import hedgerow
from hedgerow import cli
from hedgerow.cli.output import check_output, show_json
from hedgerow.errors import InputError, StorageError


def test_help_loads_nothing_heavy():
    code = "import sys, hedgerow.cli as c; c.main(['--help']); print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Usage: hedgerow" in run.stdout
    assert not {"numba", "numpy", "polars", "matplotlib"} & set(run.stderr.split())


def test_any_letter_prints_in_an_ascii_locale(tmp_path):
    (table := tmp_path / "table.csv").write_text("label,modèle\na,a\nb,b\n", "utf-8")
    command = [sys.executable, "-m", "hedgerow", "replay", table, "--algorithm", "even-split", "--json"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert json.loads(printed)["best_expert"] == "modèle"


def test_version(capsys):
    assert cli.main(["--version"]) == 0
    assert capsys.readouterr().out == f"hedgerow {hedgerow.__version__}\n"


def test_a_wrong_option_gets_one_line(capsys):
    assert cli.main(["--colour"]) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (InputError("Bad\ninput."), 2, "hedgerow: Bad input.\n"),
        (StorageError("Gone."), 1, "hedgerow: Gone.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_exit_status(monkeypatch, capsys, error, status, message):
    def broken():
        raise error

    monkeypatch.setattr(cli.app, "registered_commands", [])
    cli.app.command()(broken)
    assert cli.main(["broken"]) == status
    assert capsys.readouterr().err == message


def test_json_is_strict(capsys):
    show_json({"a": np.array([1.5, np.nan]), "b": np.int64(2), "c": np.float64("inf")})
    assert json.loads(capsys.readouterr().out) == {"a": [1.5, None], "b": 2, "c": None}


def test_an_output_never_replaces_the_input(tmp_path):
    (table := tmp_path / "t.csv").write_text("x")
    for output in [table, tmp_path, tmp_path / "absent" / "r.html"]:
        with pytest.raises(InputError):
            check_output(output, table)


def test_no_command_has_its_summary_cut_short(capsys):
    cli.main(["--help"])
    assert "..." not in capsys.readouterr().out.partition("Commands:")[2]


def test_a_file_for_another_command_points_to_it(tmp_path, capsys):
    (log := tmp_path / "log.csv").write_text("action,probability,reward\na,0.5,1\n")
    hedgerow.Bandit(2, store=(store := tmp_path / "shop.db"), name="offers")
    for arguments, hint in [
        (["replay", log], "use evaluate"),
        (["evaluate", store], "hedgerow export"),
        (["serve", "--port", 0, "--store", tmp_path / "absent" / "shop.db"], "no folder"),
    ]:
        assert cli.main(list(map(str, arguments))) == 2
        assert hint in capsys.readouterr().err
