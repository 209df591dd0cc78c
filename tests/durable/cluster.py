"""A throw-away PostgreSQL cluster on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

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
