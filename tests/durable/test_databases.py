"""What the databases' own documents ask of a program: WAL checkpoints, poolers, isolation and failover."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from durable.cluster import PASSWORD, free_port, pooling
from durable.helpers import ACTIONS, ADVICE, EXPERTS, send, serving

import hedgerow as hr
from hedgerow.errors import InputError, StorageError
from hedgerow.store import sqlite as dialect
from hedgerow.store.database import Database


def stored(store):
    return hr.Bandit(ACTIONS, EXPERTS, store=store, name="test")


def use_from_many_handles(store):
    """Each of three handles and two servers makes and rewards 40 decisions."""
    with serving(store) as one, serving(store) as other, ThreadPoolExecutor(5) as threads:
        handles = [stored(store) for _ in range(3)]
        handles += [hr.Client(server.url, "test", timeout=300, patience=0) for server in (one, other)]
        runs = threads.map(lambda it: [it.update(it.choose(ADVICE).id, 1.0) for _ in range(40)], handles)
        assert list(runs) == [["accepted"] * 40] * 5


def test_the_wal_is_checkpointed_only_while_no_one_can_commit(sqlite, monkeypatch):
    monkeypatch.setattr(dialect, "WAL_BYTES", 2**16)
    monkeypatch.setattr(dialect, "SETUP", (*dialect.SETUP, f"PRAGMA journal_size_limit = {2**16}"))
    bandit, could_write, lengths = stored(sqlite), [], []

    def watch(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(sqlite, timeout=0)) as rival:
                try:
                    could_write.append(bool(rival.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    could_write.append(False)

    database = bandit._backend.database
    sa.event.listen(database.dialect.engine, "checkout", lambda it, *_: it.set_trace_callback(watch))
    for _ in range(200):
        bandit.choose(ADVICE)
        lengths.append(Path(f"{sqlite}-wal").stat().st_size)
    assert set(could_write) == {False}
    assert max(lengths[1:]) < 2**17
    with database.writing() as connection:
        assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0


def test_an_old_sqlite_is_refused_before_anything_is_made(sqlite, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(StorageError, match=r"needs SQLite 3\.35 or later"):
        stored(sqlite)
    assert not Path(sqlite).exists()


@pytest.mark.parametrize("isolation", ["repeatable read", "serializable"])
def test_the_default_isolation_makes_no_difference(cluster, isolation):
    use_from_many_handles(cluster.new_database(default_transaction_isolation=isolation))


def test_behind_pgbouncer_commits_are_synchronous_and_no_setting_leaks(cluster):
    import psycopg

    asked = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')"
    with pooling(cluster, cluster.new_database(synchronous_commit="off")) as store:
        use_from_many_handles(store)
        with Database(store).writing() as connection:
            assert connection.exec_driver_sql(asked).one() == ("on", "1min")
        with psycopg.connect(store) as one, psycopg.connect(store) as other:  # These take the whole pool.
            for client in one, other:
                assert client.execute(asked).fetchone() == ("off", "0")
                assert client.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)


def test_libpqs_other_ways_to_name_a_database(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name, port, dead = cluster.new_database().rpartition("/")[2], cluster.port, free_port()
    spellings = [
        f"host=127.0.0.1 port={port} dbname={name} user=tests password='{PASSWORD}'",
        f"dbname = {name} host=127.0.0.1,127.0.0.1 port={port} user=tests password={PASSWORD}",
        f"postgresql://tests:{PASSWORD}@127.0.0.1:{dead},127.0.0.1:{port}/{name}",
        f"postgres://tests:{PASSWORD}@127.0.0.1:{dead},127.0.0.1:{port}/{name}?target_session_attrs=any",
    ]
    for decisions, store in enumerate(spellings, 1):
        (bandit := stored(store)).choose(ADVICE)
        assert hr.Bandit._on(*bandit._backend.recipe()).counts["decisions"] == decisions
        assert PASSWORD not in repr(bandit)
        assert "127.0.0.1" in repr(bandit)
    with pytest.raises(InputError, match="not a valid PostgreSQL connection string"):
        stored("host=127.0.0.1 databse=typo")
    assert not list(tmp_path.iterdir())


def test_among_several_hosts_only_one_that_can_write_is_used(cluster):
    name, host = (
        cluster.new_database(default_transaction_read_only="on").rpartition("/")[2],
        f"127.0.0.1:{cluster.port}",
    )
    with pytest.raises(StorageError, match="connection"):
        stored(f"postgresql://tests:{PASSWORD}@{host},{host}/{name}")


def test_health_recovers_with_the_database_and_no_request(cluster, postgresql):
    bandit = stored(postgresql)
    with serving(postgresql) as server:
        cluster.crash()
        try:
            assert send(server, "POST", "/bandits/test/decisions", {"advice": ADVICE})[0] == 503
            assert send(server, "GET", "/health")[1] == {"status": "degraded", "failing": 1}
        finally:
            cluster.start()
        assert "ok" in [send(server, "GET", "/health")[1]["status"] for _ in range(3)]
    assert bandit.choose(ADVICE)  # Its idle connection died with the database, which it does not notice.


def test_a_path_that_holds_a_keyword_is_a_path(tmp_path):
    (folder := tmp_path / "my user=1").mkdir()
    stored(str(folder / "store.db"))
    assert (folder / "store.db").exists()
