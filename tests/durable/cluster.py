"""A throw-away PostgreSQL cluster on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "a-password-for-tests"


def binaries():
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Cluster:
    def __init__(self):
        self.folder, self.port, self.names = (
            Path(tempfile.mkdtemp(prefix="hedgerow-pg-")),
            free_port(),
            count(),
        )
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
            shutil.chown(self.folder / "password", self.user)
        self.run(
            "initdb", "-D", "data", "-U", "tests", "-A", "password", "--pwfile=password", "-E", "UTF8", "-N"
        )
        self.start()

    def run(self, program, *arguments):
        command = [binaries() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "-t", "300", "start")

    def crash(self):
        """No checkpoint and no goodbye: the next start has to recover."""
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)

    def new_store(self):
        """The URL of an empty schema."""
        import psycopg

        url, name = (
            f"postgresql://tests:{PASSWORD}@127.0.0.1:{self.port}/postgres",
            f"store{next(self.names)}",
        )
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"

    def new_database(self, **defaults):
        """The URL of an empty database, whose sessions start with these settings."""
        import psycopg

        url, name = f"postgresql://tests:{PASSWORD}@127.0.0.1:{self.port}", f"database{next(self.names)}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            for setting, value in defaults.items():
                connection.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return f"{url}/{name}"


@contextmanager
def pooling(cluster, url):
    """The same database behind PgBouncer, in transaction mode with two connections to the server."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    (cluster.folder / "users").write_text(f'"tests" "{PASSWORD}"')
    (cluster.folder / "pooler.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n"
    )
    with subprocess.Popen([program, "-q", "pooler.ini"], cwd=cluster.folder, user=cluster.user) as pooler:
        try:
            while not is_listening(port):
                assert pooler.poll() is None
                time.sleep(0.01)
            yield url.replace(f":{cluster.port}/", f":{port}/")
        finally:
            pooler.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
