"""What may change without a migration, what is refused, and what a crash in a migration leaves."""

import copy
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from driving import comparable
from formats import scenarios
from formats.stores import copy_of
from formats.test_released import FACTS, check

import hedgerow as hr
from hedgerow import migrations
from hedgerow.errors import StorageError
from hedgerow.kernels.sampler import Sampler
from hedgerow.store import commits, schema
from hedgerow.store.database import Database
from hedgerow.store.location import parse_url

FORMAT_1 = Path(__file__).parent / "1"
GO_ON = """
import json, sys, hedgerow as hr
answers, clock = [], lambda: float(sys.argv[1])
for path in sys.argv[2:]:
    bandit = hr.Bandit.open(path, "whole", clock=clock) if ".db" in path else hr.Bandit.load(path, clock=clock)
    receipts = bandit.update_many([37, 39], [8, -2])
    decisions = bandit.choose_many([{"guess": "red", "knows": "green", "late": 2.5}] * 20)
    counts = [bandit.counts[name] for name in ("decisions", "pending", "rewarded", "evicted")]
    answers.append([receipts, decisions.actions.tolist(), counts, decisions.probabilities.tolist()])
print(json.dumps(answers))
"""
HARMLESS = {  # These add a counter, rename a scratch array and an event's class, and reorder features and sums.
    "kernels/ledger.py": {'("decisions", *STATUS': '("added", "decisions", *STATUS'},
    "algorithms/auto/learned_expert.py": {"optimistic_rewards": "upper_forecasts"},
    "algorithms/auto/features.py": {"\nLATEST = 3": "\nLATEST = 4", "\nRECENT = 4": "\nRECENT = 3"},
    "kernels/evidence/layout.py": {"\nSHARED, LEAD, LEAD_SQUARES,": "\nLEAD_SQUARES, SHARED, LEAD,"},
    **{f"core/{name}.py": {"ExpertAdded": "NewExpert"} for name in ("events", "changes")},
}


def test_files_load_after_a_harmless_change_of_layout(tmp_path):
    now = FACTS[FORMAT_1]["experts-auto.npz"]["now"]
    hr.Bandit.load(FORMAT_1 / "experts-auto.npz", clock=lambda: now).save(tmp_path / "current.npz")
    hr.Bandit.open(copy_of(FORMAT_1, str(tmp_path / "store.db")), "whole", clock=lambda: now).add_expert("x")
    package = shutil.copytree(Path(hr.__file__).parent, tmp_path / "changed" / "hedgerow")
    for file, changes in HARMLESS.items():
        for old, new in changes.items():
            text = (package / file).read_text()
            assert old in text
            (package / file).write_text(text.replace(old, new))

    def go_on(name, **environment):
        store = shutil.copy(tmp_path / "store.db", tmp_path / name)
        files = FORMAT_1 / "experts-auto.npz", tmp_path / "current.npz", store
        command = [sys.executable, "-W", "ignore", "-c", GO_ON, str(now), *files]
        return json.loads(subprocess.check_output(command, env=os.environ | environment))

    changed = go_on("changed.db", PYTHONPATH=str(package.parent), NUMBA_DISABLE_JIT="1")
    for after, before in zip(changed, go_on("unchanged.db"), strict=True):
        assert after[:3] == before[:3]
        assert after[3] == pytest.approx(before[3], rel=1e-6)


def test_a_saved_name_that_has_no_place_is_refused_until_a_step_moves_it(tmp_path, monkeypatch):
    (bandit := hr.Bandit(5, algorithm="even-split")).save(tmp_path / "saved")
    export = Sampler.export_state

    def rename(state, version):
        return {"rng" if name == "stream" else name: value for name, value in state.items()} | {
            "version": version
        }

    monkeypatch.setattr(Sampler, "export_state", lambda self: rename(export(self), 1))
    with pytest.raises(StorageError, match="no place for 'stream'"):
        hr.Bandit.load(tmp_path / "saved")
    monkeypatch.setattr(Sampler, "export_state", lambda self: rename(export(self), 2))
    monkeypatch.setitem(migrations.STEPS, ("sampler", 1), lambda old: rename(old, 1))
    loaded = hr.Bandit.load(tmp_path / "saved")
    assert list(loaded.choose_many(30)) == list(bandit.choose_many(30))
    loaded.save(tmp_path / "saved")
    monkeypatch.undo()
    with pytest.raises(StorageError, match="sampler format 2, which needs a newer hedgerow"):
        hr.Bandit.load(tmp_path / "saved")


def test_a_file_that_has_lost_an_array_is_refused(tmp_path):
    hr.Bandit(2, algorithm="adaptive").save(path := tmp_path / "saved.npz")
    with np.load(path) as file:
        arrays = dict(file)
    for lost in arrays:
        np.savez(path, **{name: array for name, array in arrays.items() if name != lost})
        with pytest.raises(StorageError, match="damaged"):
            hr.Bandit.load(path)


def test_a_commit_from_a_newer_release_is_refused(sqlite, monkeypatch):
    hr.Bandit(2, store=sqlite, name="test").set_explore(0.1)
    monkeypatch.setattr(commits, "FORMAT", commits.FORMAT - 1)
    with pytest.raises(StorageError, match="needs a newer hedgerow"):
        hr.Bandit.open(sqlite, "test")


def test_every_step_is_used_and_leaves_its_input_as_it_was(sqlite, monkeypatch):
    used = set()

    def checked(key, step):
        def run(old):
            before, new = copy.deepcopy(old), step(old)
            assert repr(comparable(old)) == repr(comparable(before)), key
            used.add(key)
            return new

        return run

    for key, step in migrations.STEPS.items():
        monkeypatch.setitem(migrations.STEPS, key, checked(key, step))
    for file in FORMAT_1.rglob("*.npz"):
        hr.Bandit.load(file)
    hr.Bandit.open(copy_of(FORMAT_1, sqlite), "whole")
    assert used == migrations.STEPS.keys()


KILL = """
import os, signal, sys, sqlalchemy as sa, hedgerow as hr
changes = []

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *rest):
    changes.extend([statement] * statement.startswith(("ALTER", "CREATE", "DROP", "UPDATE", "INSERT", "DELETE")))
    if len(changes) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

hr.Bandit.open(sys.argv[1], "whole")
"""


def contents(store):
    """Return each table's indexes and rows, without opening the store as hedgerow would."""
    engine, tables = sa.create_engine(parse_url(store)), sa.MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        found = {
            name: ({index.name for index in table.indexes}, set(connection.execute(table.select())))
            for name, table in tables.tables.items()
        }
    engine.dispose()
    return found


def test_a_migration_that_is_killed_after_any_statement_loses_nothing(store):
    before = contents(store := copy_of(FORMAT_1, store))
    for statements in range(1, sum(len(step) + 1 for step in migrations.SCHEMA_STEPS.values()) + 1):
        assert subprocess.call([sys.executable, "-c", KILL, store, str(statements)]) == -signal.SIGKILL
        assert contents(store) == before
    Database(store).close()
    fresh = {name: {index.name for index in table.indexes} for name, table in schema.TABLES.tables.items()}
    assert {name: indexes for name, (indexes, _) in contents(store).items()} == fresh
    facts = FACTS[FORMAT_1]["bandits.db"]["whole"]
    check(hr.Bandit.open(store, "whole", clock=scenarios.Clock(facts["now"])), facts)
