"""A private PostgreSQL server on loopback, for the tests and the benchmarks."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import psycopg

USER = "kernscope"
START_LIMIT_S = 90


def find_programs() -> Path:
    """Debian keeps the server's programs out of PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        raise FileNotFoundError("PostgreSQL is not installed; ./dev test integration installs it")
    return Path(found).resolve().parent


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def sql(url: str, statement: str, *values: object) -> list[tuple[Any, ...]]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement.encode(), values or None)
        return cursor.fetchall() if cursor.description else []


def dump(url: str) -> bytes:
    """Every row, as text; nothing if the database is away or gone."""
    rows = bytearray()
    with (
        contextlib.suppress(psycopg.OperationalError),
        psycopg.connect(url, autocommit=True, connect_timeout=2) as connection,
    ):
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        for (table,) in connection.execute(tables).fetchall():
            with connection.cursor().copy(f'COPY (TABLE "{table}") TO STDOUT'.encode()) as copy:
                for row in copy:
                    rows += row
    return bytes(rows)


class Postgres:
    """It leaves out syncs unless `settings` say otherwise, since no test cuts the power."""

    def __init__(self, **settings: object) -> None:
        self.programs = find_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="kernscope-postgres-"))
        self.port = free_port()
        self.databases = 0
        self.settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "max_connections": 200,
            **settings,
        }
        self.owner = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.owner:
            shutil.chown(self.folder, self.owner)
        options = ["--auth=trust", f"--username={USER}", "--encoding=UTF8", "--locale=C.UTF-8"]
        if self._spawn("initdb", "--no-sync", *options).wait():
            raise RuntimeError(f"initdb failed: {self.log()}")
        self.start()

    def __enter__(self) -> Postgres:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            command = [str(self.programs / program), "-D", str(self.folder / "data"), *arguments]
            return subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, user=self.owner
            )

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database: str) -> str:
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{database}"

    def start(self) -> None:
        self.process = self._spawn("postgres", *(f"--{k}={v}" for k, v in self.settings.items()))
        deadline = time.monotonic() + START_LIMIT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                sql(self.url("postgres"), "SELECT 1")
                return
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(f"PostgreSQL did not start: {self.log()}")

    def stop(self, crash: bool = False) -> None:
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait(START_LIMIT_S)

    def new_database(self, options: str = "") -> str:
        """Returns the address of an empty one."""
        self.databases += 1
        sql(self.url("postgres"), f"CREATE DATABASE store{self.databases} {options}")
        return self.url(f"store{self.databases}")

    def drop_database(self, url: str) -> None:
        sql(self.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
