import json
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hedgerow as hr
from hedgerow import cli
from hedgerow.errors import ConflictError, InputError, StorageError
from hedgerow.simulation.sweeps.plan import read_plan

GRID = """
rounds = [300, 1e3]
seeds = 3
delay = [0, 5]
curves = true
algorithms = ["exp4", { name = "exp4", as = "fixed", grid.rate = [0.5, 0.75] }]

[[environments]]
name = "experts"
actions = 3
grid.experts = [4, 9]

[[environments]]
name = "Bernoulli"
as = "coins"
rewards = [0.2, 0.7]
advice = [0, 1, 1]
"""
SMALL = {
    "rounds": 100,
    "seeds": 20,
    "algorithms": ["exp4"],
    "environments": [{"name": "experts", "experts": 4, "actions": 3}],
}
TABLE = "label,first,second\n" + "cat,cat,dog\ndog,cat,dog\ncat,cat,cat\n" * 20


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def interrupt(plan, output="out.parquet"):
    def stop_halfway(played, total):
        if played > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hr.sweep(plan, output, workers=1, progress=stop_halfway)


def test_each_row_is_what_simulate_gives(tmp_path):
    (tmp_path / "grid.toml").write_text(GRID)
    runs = hr.sweep("grid.toml", "out.parquet")
    assert_frame_equal(runs, pl.read_parquet("out.parquet"))
    assert (
        len(runs)
        == runs.n_unique(["environment", "algorithm", "rounds", "delay", "seed"])
        == 3 * 3 * 2 * 2 * 3
    )
    assert set(runs["environment"]) == {"experts(experts=4)", "experts(experts=9)", "coins"}
    assert set(runs["algorithm"]) == {"exp4", "fixed(rate=0.5)", "fixed(rate=0.75)"}
    for row in runs.iter_rows(named=True):
        algorithm = hr.Exp4(rate=row["algorithm.rate"])
        environment = hr.environments.Bernoulli(rewards=[0.2, 0.7], advice=[0, 1, 1])
        if row["environment.experts"]:
            environment = hr.environments.Experts(row["environment.experts"], 3)
        alone = hr.simulate(algorithm, environment, row["rounds"], [row["seed"]], delay=row["delay"])
        assert (row["regret"], row["loss"]) == (alone.regret.item(), alone.losses.item())
        assert (row["checkpoints"], row["curve"]) == (alone.checkpoints.tolist(), alone.curves[0, 0].tolist())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["grid.toml", "out.parquet"]


def test_a_killed_sweep_goes_on_without_redoing_anything(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text(GRID)
    code = """if True:
        import os, hedgerow
        from hedgerow.simulation.sweeps.storage import PartialResults
        add, added = PartialResults.add, []
        def add_then_die(*arguments):
            added.append(add(*arguments))
            if len(added) == 40:
                os.kill(os.getpid(), 9)
        PartialResults.add = add_then_die
        hedgerow.sweep("grid.toml", "grid.parquet")
    """
    whole = hr.sweep("grid.toml", "whole.parquet")
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert not (tmp_path / "grid.parquet").exists()
    for reused in 40, len(whole):
        assert cli.main(["simulate", "grid.toml", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["reused"] == reused
    assert_frame_equal(pl.read_parquet("grid.parquet"), whole, check_exact=True)


def test_only_what_is_left_is_played():
    interrupt(SMALL)
    totals = set()
    hr.sweep(SMALL, "out.parquet", progress=lambda played, total: totals.add(total))
    assert totals == {1000}
    hr.sweep(SMALL, "out.parquet", progress=lambda played, total: pytest.fail("it was finished"))


@pytest.mark.parametrize("start", [interrupt, lambda plan: hr.sweep(plan, "out.parquet")])
@pytest.mark.parametrize(
    "change",
    [
        {"rounds": 101},
        {"seeds": 21},
        {"delay": 1},
        {"curves": True},
        {"algorithms": [{"name": "exp4", "rate": 0.1}]},
        {"environments": [{"name": "experts", "experts": 5, "actions": 3}]},
    ],
)
def test_a_different_sweep_is_refused(start, change):
    start(SMALL)
    with pytest.raises(ConflictError, match=rf"different sweep \(changed: {next(iter(change))}\)"):
        hr.sweep(SMALL | change, "out.parquet")
    assert len(hr.sweep(SMALL | {"seeds": range(20), "rounds": [np.int64(100)]}, "out.parquet")) == 20


def test_a_table_is_found_beside_the_sweep_and_known_by_its_contents(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (plan := folder / "s.toml").write_text(
        'algorithms = "exp4"\nenvironments = [{ name = "table", file = "t.csv", label = "label" }]'
    )
    (folder / "t.csv").write_text(TABLE)
    interrupt(plan)
    (folder / "t.csv").write_text(TABLE.replace("cat,cat,cat", "cat,dog,cat", 1))
    with pytest.raises(ConflictError, match="changed: table contents"):
        hr.sweep(plan, "out.parquet")
    (folder / "t.csv").write_text(TABLE, encoding="utf-8-sig", newline="\r\n")
    plan.write_text(f"# saved on Windows\n{plan.read_text()}", encoding="utf-8-sig", newline="\r\n")
    assert hr.sweep(plan, "out.parquet").select("rounds", "experts", "actions").unique().rows() == [
        (60, 2, 2)
    ]


def test_two_sweeps_cannot_share_an_output():
    def intrude(played, total):
        with pytest.raises(ConflictError, match="another process"):
            hr.sweep(SMALL, "out.parquet")

    assert len(hr.sweep(SMALL | {"seeds": 1}, "out.parquet", progress=intrude)) == 1


def test_other_files_are_left_alone(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet("frame.parquet")
    for name in "notes.txt", "out.parquet.partial":
        (tmp_path / name).write_text("Notes that matter. " * 20)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for output in "frame.parquet", "notes.txt", "out.parquet", "absent/out.parquet", ".":
        with pytest.raises((InputError, StorageError)):
            hr.sweep(SMALL, output)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 3", "seeds 3", "not valid TOML: .*line 3"),
        ("seeds = 3", "seed = 3", "no setting 'seed'; choose from rounds, seeds"),
        ("seeds = 3", "seeds = 1_000_000", "36,000,000 runs"),
        ("seeds = 3", "seeds = " + "[" * 5000, "not valid TOML"),
        ("rounds = [300, 1e3]", "", "never ends"),
        ("1e3", "0.5", "rounds must be a whole number"),
        ("1e3", "300", "none repeated"),
        ("true", '"no"', "true or false"),
        ('"exp4"', '"exp5"', "no algorithm named 'exp5'"),
        ('"exp4"', '"exp4", "exp4"', "exp4 is listed twice"),
        ('"exp4"', "4", "algorithm 1: it needs a name"),
        ('"exp4"', '{ name = "exp4", horizon = 5 }', "algorithm exp4: .* cannot play 300 rounds"),
        ("0.75", "-1", r"algorithm fixed\(rate=-1\): rate must be"),
        ("grid.rate", "grid.p", "no setting 'p'"),
        ('"experts"', '"expert"', "no environment named 'expert'; choose from .*bernoulli"),
        ("actions = 3", "", "it needs actions"),
        ("actions = 3", "experts = 3", "both in the grid and outside"),
        ("grid.experts = [4, 9]", "experts = [4, 9]", r"write grid\.experts"),
        ("[4, 9]", "4", "a list of values"),
        ("actions = 3", "".join(f"grid.k{n} = [1, 2]\n" for n in range(60)), "past 100,000"),
        ('as = "coins"', "seeds = 3", "goes above the first"),
    ],
)
def test_a_slip_is_named_before_anything_runs(tmp_path, old, new, message):
    (tmp_path / "grid.toml").write_text(GRID.replace(old, new, 1))
    with pytest.raises(InputError, match=rf"^grid\.toml: .*{message}"):
        hr.sweep("grid.toml", "out.parquet")
    assert len(list(tmp_path.iterdir())) == 1


def test_hard_instances_are_found_by_name_and_keep_their_protocol():
    hard = {"name": "planted-expert", "experts": 8, "actions": 4, "gap": 0.1}
    plan = SMALL | {"algorithms": "doubling-qftrl", "environments": [hard]}
    with pytest.raises(
        InputError, match=r"environment planted-expert: algorithm doubling-qftrl: .*restricted"
    ):
        read_plan(plan)
    point = read_plan(plan | {"environments": [hard | {"restricted": False}]}).points[0]
    assert (type(point.environment), point.environment.restricted) == (hr.environments.PlantedExpert, False)


def test_the_summary_keeps_names_as_text(tmp_path, capsys):
    (tmp_path / "grid.toml").write_text(GRID.replace("coins", "[red]coins"))
    assert cli.main(["simulate", "grid.toml"]) == 0
    printed = capsys.readouterr().out
    assert "grid.parquet holds 108 runs." in printed
    assert "[red]coins" in printed
