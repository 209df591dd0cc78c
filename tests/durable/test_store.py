"""What a store adds to the contract: restarts, sharing, failed commits, damage and old ids."""

import gc
import inspect
import multiprocessing
import pickle
import time
import weakref
from contextlib import nullcontext

import numpy as np
import pytest
import sqlalchemy as sa
from driving import engine
from durable.cluster import PASSWORD, free_port
from durable.helpers import ACTIONS, ADVICE, EXPERTS, replayed, state, state_of
from msgspec.structs import astuple

import hedgerow as hr
from hedgerow.core.state import BanditState
from hedgerow.errors import ConflictError, InputError, StorageError, UnknownBanditError, UnknownDecisionError
from hedgerow.store import journal, pruning, schema, snapshots
from hedgerow.store.database import Database
from hedgerow.store.replica import Replica

DAY = 86_400


def stored(store, name="test", **settings):
    return hr.Bandit(ACTIONS, EXPERTS, store=store, name=name, **settings)


def run(store, statement):
    with Database(store).writing() as connection:
        return connection.execute(statement).rowcount


def test_a_stored_bandit_is_a_bandit_of_the_class_that_was_asked_for(sqlite):
    class Mine(hr.Bandit):
        pass

    assert type(stored(sqlite)) is hr.Bandit
    assert type(Mine(2, store=sqlite, name="mine")) is type(Mine.open(sqlite, "mine")) is Mine
    assert dir(stored(sqlite)) == dir(hr.Bandit(2))


CALLS = {
    "choose": lambda bandit: bandit.choose(ADVICE),
    "choose_many": lambda bandit: bandit.choose_many([{"a": [0.5, 0.5, 0]}] * 3, ids=[1, 2, 3]),
    "update": lambda bandit: bandit.update("first", loss=0.5),
    "update_many": lambda bandit: bandit.update_many(["first", "first"], [1, 1]),
    "cancel": lambda bandit: bandit.cancel("first"),
    "add_expert": lambda bandit: bandit.add_expert(np.str_("c"), prior=np.float32(0.25)),
    "retire_expert": lambda bandit: bandit.retire_expert("a"),
    "add_action": lambda bandit: bandit.add_action("w"),
    "retire_action": lambda bandit: bandit.retire_action("x"),
    "set_floor": lambda bandit: bandit.set_floor("a", 0.2),
    "set_explore": lambda bandit: bandit.set_explore(0.2),
    "configure": lambda bandit: bandit.configure(
        window=9, missing=0.5, incumbent=np.str_("b"), floors={0: 0.1}
    ),
    "warm_start": lambda bandit: bandit.warm_start(
        {"action": ["x"], "reward": [0.0], "probability": [0.5], "a": ["x"], "b": ["y"]}
    ),
}


def test_every_method_is_journalled_or_changes_nothing(sqlite, tmp_path):
    """A new method must join CALLS; if it changes anything that the journal lacks, this fails."""
    reads = {"save": lambda bandit: bandit.save(tmp_path / "saved")}
    reads |= {"leaderboard": hr.Bandit.leaderboard, "verdict": hr.Bandit.verdict}
    reads["lift"] = lambda bandit: bandit.lift("a")
    methods = {
        name for name, it in vars(hr.Bandit).items() if inspect.isfunction(it) and not name.startswith("_")
    }
    assert methods == {*CALLS, *reads}
    for name, call in (CALLS | reads).items():
        bandit = stored(sqlite, name)
        bandit.choose(ADVICE, id="first")
        before = state(bandit)
        call(bandit)
        assert state(bandit) == state_of(replayed(sqlite, name)), name
        assert (state(bandit) == before) == (name in reads), name


def test_a_setting_that_is_left_out_takes_its_stored_value(store):
    first = stored(
        store, algorithm="adaptive", window=5, bounds=(0, 9), explore=0, tolerance=0, incumbent="a"
    )
    again = hr.Bandit(ACTIONS, ["a", "b"], store=store, name="test")
    assert state(again) == state(first)
    assert again.verdict().tolerance == 0


def test_reopening_needs_the_same_settings(store):
    bandit = stored(store, window=5, floors={"a": 0.1})
    bandit.update(bandit.choose(ADVICE).id, 1.0)
    bandit.add_expert("c")
    again = stored(store, window=5, floors={"a": 0.1})
    assert isinstance(again, hr.Bandit)
    assert state(again) == state(pickle.loads(pickle.dumps(bandit))) == state(bandit)
    assert hr.Bandit(ACTIONS, ["a", "b", "c"], window=5, floors={"a": 0.1}, store=store, name="test").seed
    for changed, cause in (
        ({"window": 6}, "window = 5.0"),
        ({"floors": {}}, "floors"),
        ({"explore": 0}, "explore = 'auto'"),
        ({"seed": 1}, "seed"),
    ):
        with pytest.raises(ConflictError, match=cause):
            stored(store, **{"window": 5, "floors": {"a": 0.1}} | changed)
    with pytest.raises(UnknownBanditError):
        hr.Bandit.open(store, "another")


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\0b", "x" * 129, 7, None])
def test_bad_names_are_refused(sqlite, name):
    with pytest.raises(InputError, match="name"):
        stored(sqlite, name)


def test_names_and_ids_stay_text(store):
    text = "'; DROP TABLE hedgerow_journal; -- %s :name é"
    bandit = stored(store, text, remember=1)
    ids = [f"{text}\0{number}" for number in range(600)]
    bandit.update_many(bandit.choose_many([ADVICE] * 600, ids=ids).ids, np.ones(600))
    assert hr.Bandit.open(store, text).update(ids[0], 1.0) == "duplicate"
    for call in (lambda: bandit.choose(ADVICE, id="\ud800"), lambda: bandit.add_expert("\ud800")):
        with pytest.raises(InputError):
            call()


def work(store, worker):
    bandit = stored(store)
    decisions = [bandit.choose(ADVICE, id=f"{(worker + turn) % 4}-{n}") for n in range(25) for turn in (0, 1)]
    return [(*astuple(decision), bandit.update(decision.id, 1.0)) for decision in decisions]


def test_processes_create_and_share_one_bandit(store, monkeypatch):
    """Each decision is asked for, and rewarded, by two workers, with snapshots taken throughout."""
    monkeypatch.setattr(journal, "MIN_BACKLOG", 0)
    hr.Bandit(ACTIONS, EXPERTS).choose_many([ADVICE])  # compiled once, not in each
    with multiprocessing.get_context("fork").Pool(4) as pool:
        answers = [row for rows in pool.starmap(work, [(store, n) for n in range(4)]) for row in rows]
    assert len({answer[:3] for answer in answers}) == 100
    assert [answer[3] for answer in answers].count("accepted") == 100
    bandit = stored(store)
    assert bandit.counts.items() >= {"decisions": 100, "rewarded": 100, "duplicate": 100}.items()
    assert state(bandit) == state_of(replayed(store, "test"))


def test_a_bandit_that_was_opened_before_a_fork_works_on_both_sides(store):
    bandit = stored(store)
    bandit.choose(ADVICE)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: [bandit.choose(ADVICE) for _ in range(30)]
    )
    child.start()
    for _ in range(30):
        bandit.choose(ADVICE)
        bandit._backend.database.close()  # as a parent that exits would
    child.join()
    assert (child.exitcode, bandit.counts["decisions"]) == (0, 61)


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
def test_after_a_failed_commit_memory_matches_the_store(store, monkeypatch, committed, error):
    bandit = stored(store)
    bandit.choose(ADVICE, id="first")
    commit = sa.Connection.commit

    def fail(connection):
        (commit if committed else sa.Connection.rollback)(connection)
        raise connection.dialect.loaded_dbapi.OperationalError("lost") if error is None else error("lost")

    with monkeypatch.context() as patch:
        patch.setattr(sa.Connection, "commit", fail)
        with pytest.raises((StorageError, KeyboardInterrupt), match="lost"):
            bandit.update("first", 1.0)
    assert state(bandit) == state_of(replayed(store, "test"))
    assert bandit.update("first", 1.0) == ("duplicate" if committed else "accepted")


@pytest.mark.parametrize("algorithm", ["auto", "even-split"])
def test_a_replay_keeps_the_acknowledged_answers(sqlite, monkeypatch, algorithm):
    """As if the first server's processor had drawn something else."""
    real, other = BanditState.decide_parsed, (np.ones(40, np.int64), np.full(40, 0.125))
    with monkeypatch.context() as patch:
        patch.setattr(BanditState, "decide_parsed", lambda *given: real(*given[:4], other))
        first = stored(sqlite, algorithm=algorithm)
        first.update_many(first.choose_many([ADVICE] * 40, ids=range(40)).ids[:20], np.ones(20))
    again = hr.Bandit.open(sqlite, "test")
    assert list(again.choose_many([ADVICE] * 40, ids=range(40))) == [
        hr.Decision(n, "y", 0.125) for n in range(40)
    ]
    assert state(again) == state(first)


def test_windows_run_on_across_restarts_and_clock_jumps(sqlite, monkeypatch):
    shift, wall, ticks = {"wall": 0, "ticks": 0}, time.time, time.monotonic
    monkeypatch.setattr(time, "time", lambda: wall() + shift["wall"])
    monkeypatch.setattr(time, "monotonic", lambda: ticks() + shift["ticks"])
    bandit = stored(sqlite, window=1000)
    bandit.choose(ADVICE)
    shift["wall"] = DAY  # a jump while it runs closes nothing
    assert bandit.counts["pending"] == 1
    shift["wall"] = -DAY  # a restart with the clock set back does not hold the window open
    bandit = stored(sqlite, window=1000)
    assert bandit.counts["pending"] == 1
    shift["ticks"] = 1001
    assert bandit.counts["defaulted"] == 1
    late = bandit.choose(ADVICE)
    shift["wall"] = 2100  # time spent down counts
    assert stored(sqlite, window=1000).update(late.id, 1.0) == "late"


def test_a_window_that_a_read_closed_stays_closed(sqlite, clock):
    id = stored(sqlite, window=10, clock=clock).choose(ADVICE).id
    clock.now += 10
    assert stored(sqlite, window=10, clock=clock).counts["defaulted"] == 1
    clock.now -= 10
    assert stored(sqlite, window=10, clock=clock).update(id, 1.0) == "late"


def test_old_ids_are_answered_until_they_are_pruned(store, clock):
    bandit = stored(store, window=10, remember=1, clock=clock)
    idle = stored(store, window=10, remember=1, clock=clock)
    old = bandit.choose_many([ADVICE] * 3, ids=["paid", "withdrawn", "slow"])
    own = bandit.choose_many([ADVICE] * 3000).ids
    bandit.update_many(["paid", *own], np.ones(3001))
    bandit.cancel("withdrawn")
    clock.now += DAY + 9
    bandit.choose_many([ADVICE] * 3000)
    bandit.choose(ADVICE)
    assert pruning.prune(bandit._backend, DAY + 10) == 0
    assert not bandit._backend.state.records.ids
    assert list(bandit.choose_many([ADVICE] * 3, ids=old.ids)) == list(old)
    with pytest.raises(ConflictError):
        bandit.choose({"a": "z"}, id="paid")
    receipts = bandit.update_many(["paid", own[0], "paid", "withdrawn", "slow"], [1, 1, 0, 1, 1])
    assert receipts == ["duplicate", "duplicate", "conflicting", "conflicting", "late"]
    assert bandit.cancel("withdrawn") == "duplicate"
    assert bandit.counts.items() >= {"duplicate": 3, "conflicting": 2, "late": 1}.items()
    clock.now += 2
    with pytest.raises(InputError, match="window plus a day"):
        pruning.prune(bandit._backend, DAY)
    assert pruning.prune(bandit._backend, DAY + 10) == 5
    assert state(idle) == state(bandit)  # it had fallen behind what was pruned
    assert bandit.update(own[0], 1.0) == "late"
    with pytest.raises(UnknownDecisionError):
        bandit.update("paid", 1.0)


def test_start_up_and_memory_do_not_grow_with_history(sqlite, monkeypatch):
    monkeypatch.setattr(journal, "MIN_BACKLOG", 2**20)
    monkeypatch.setattr(snapshots, "PART", 2**12)
    bandit, replays, rings = stored(sqlite, remember=10), [], []
    replay = Replica.replay
    monkeypatch.setattr(Replica, "replay", lambda *given: replays.append(replay(*given)) or [])
    for step in range(100):
        bandit.update_many(bandit.choose_many([ADVICE] * 200).ids, np.ones(200))
        rings.append(len(engine(bandit).ledger.rounds.entries))
        if step % 10 == 9:
            replays.clear()
            assert state(hr.Bandit.open(sqlite, "test")) == state(bandit)
            assert len(replays) < 30
    assert max(rings) <= 1024
    with Database(sqlite).reading() as connection:
        assert len(set(connection.scalars(sa.select(schema.snapshots.c.position)))) == 1


def test_sparse_advice_takes_little_room(sqlite):
    bandit = hr.Bandit(500, 20, store=sqlite, name="test")
    bandit.choose({expert: {expert: 0.25, 499: 0.75} for expert in range(20)}, eligible=[3, 499])
    with Database(sqlite).reading() as connection:
        assert len(connection.scalars(sa.select(schema.journal.c.body).order_by("position")).all()[-1]) < 1000
    assert state(bandit) == state_of(replayed(sqlite, "test"))


def test_a_snapshot_that_is_cut_short_costs_nothing(store, monkeypatch, caplog):
    bandit, write = stored(store), snapshots.Snapshot.write
    monkeypatch.setattr(journal, "MIN_BACKLOG", -(2**30))

    def fail(*arguments):
        write(*arguments)
        raise StorageError("the disk is full")

    monkeypatch.setattr(snapshots.Snapshot, "write", fail)
    assert bandit.update(bandit.choose(ADVICE).id, 1.0) == "accepted"
    assert "the disk is full" in caplog.text
    assert state(hr.Bandit.open(store, "test")) == state(bandit)


DAMAGE = {
    "a changed commit": schema.journal.update()
    .where(schema.journal.c.position == 2)
    .values(body=b"\x92\x01\x90"),
    "a lost commit": schema.journal.delete().where(schema.journal.c.position == 2),
    "a lost tail": schema.journal.delete().where(schema.journal.c.position == 3),
    "a changed snapshot": schema.snapshots.update().values(body=b"nonsense"),
    "a lost snapshot": schema.snapshots.delete(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_loud_and_stays_with_its_bandit(store, damage):
    for name in ("damaged", "sound"):
        bandit = stored(store, name)
        bandit.update(bandit.choose(ADVICE).id, 1.0)
    assert run(store, DAMAGE[damage].where(sa.column("bandit") == 1))
    with pytest.raises(StorageError, match="'damaged' is damaged"):
        stored(store, "damaged")
    assert stored(store, "sound").counts["rewarded"] == 1


def test_a_newer_or_incomplete_store_is_refused(store):
    database = Database(store)
    for statement, cause in (
        (f"UPDATE hedgerow_version SET version = {schema.VERSION + 1}", "needs a newer hedgerow"),
        (f"UPDATE hedgerow_version SET version = {schema.VERSION}", None),
        ("DROP TABLE hedgerow_ids", "damaged"),
    ):
        with database.writing() as connection:
            connection.exec_driver_sql(statement)
        with pytest.raises(StorageError, match=cause) if cause else nullcontext():
            stored(store)


def test_a_file_that_is_no_store_is_left_alone(tmp_path):
    (path := tmp_path / "notes.txt").write_text("notes " * 100)
    with pytest.raises(StorageError, match="not a database"):
        stored(path)
    assert path.read_text() == "notes " * 100
    with pytest.raises(InputError, match="no store"):
        hr.Bandit.open(tmp_path / "misspelt.db", "test")
    assert list(tmp_path.iterdir()) == [path]


def test_commits_are_synchronous(store):
    database = Database(store)
    asked = {"PRAGMA journal_mode": "wal", "PRAGMA synchronous": 2}
    with database.writing() as connection:
        for question, answer in (asked if database.embedded else {"SHOW synchronous_commit": "on"}).items():
            assert connection.exec_driver_sql(question).scalar() == answer


def test_no_message_shows_a_password(postgresql):
    assert PASSWORD not in repr(stored(postgresql))
    bare = postgresql.replace(f":{PASSWORD}", "")
    wrong = [postgresql.replace(PASSWORD, secret) for secret in ("sesame", "open@sesame", "a@b/sesame")]
    wrong += [f"{bare}&password=sesame", wrong[0].replace("postgresql", "mysql")]
    wrong.append(f"user=a password=sesame host=127.0.0.1 port={free_port()}")
    hosts = postgresql.partition("@")[2].partition("/")[0]
    wrong += [f"postgresql://a:open/sesame@{hosts},{hosts}/b", f"dbname={wrong[0]}"]
    for url in [*wrong, wrong[0].replace("://", ":/")]:
        with pytest.raises((StorageError, InputError)) as caught:
            stored(url)
        assert "sesame" not in str(caught.value)
        assert caught.value.__cause__ is None


def test_a_call_from_inside_a_call_does_not_wait_for_itself(sqlite):
    bandit = stored(sqlite)
    assert bandit.update_many((bandit.choose(ADVICE).id for _ in range(2)), [1, 0]) == ["accepted"] * 2
    with pytest.raises(InputError, match="inside one of its own calls"):
        bandit.choose_many({"a": bandit.actions[0]} for _ in range(2))
    assert bandit.counts["decisions"] == 2


def test_a_dropped_bandit_or_client_is_freed_without_the_cycle_collector(sqlite):
    bandit, client = stored(sqlite), hr.Client("http://127.0.0.1:8000", "unused")  # It never connects.
    parts = [weakref.ref(bandit._backend.state.actions), weakref.ref(client)]
    gc.disable()
    try:
        del bandit, client
        assert [part() for part in parts] == [None, None]
    finally:
        gc.enable()


def test_configured_settings_survive_a_restart_and_a_conflict_says_how_to_change_one(store):
    bandit = stored(store, window=5, default_action="y")
    with pytest.raises(ConflictError, match="call configure"):
        stored(store, window=6)
    bandit.configure(window=6)
    for window in 5, 6, None:
        again = stored(store, window=window)
        assert (again._backend.state.settings.window, again.choose({}).action) == (6, "y")
