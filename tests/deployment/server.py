"""A PostgreSQL server of the tests' own, in a temporary folder."""

import contextlib
import importlib.util
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "open-sesame"


def programs():
    """Debian keeps them off the path."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    return next((Path(each).resolve().parent for each in found if each), None)


def what_is_missing():
    if importlib.util.find_spec("psycopg") is None:
        return "psycopg"
    return None if programs() and os.name == "posix" else "PostgreSQL's initdb and pg_ctl"


class Server:
    def __init__(self, folder, hosts, durable):
        # It refuses to run as root.
        self.folder, self._user = folder, "nobody" if os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        for path in (folder, folder / "password") if self._user else ():
            shutil.chown(path, self._user)
        self._run(
            "initdb", "-N", "-Ushop", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "data"
        )
        with (folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"port = {self.port}\nunix_socket_directories = ''\nfsync = {durable}\n")
            settings.write(f"listen_addresses = '{','.join(['127.0.0.1', *hosts])}'\n")
        with (folder / "data/pg_hba.conf").open("a") as access:
            access.writelines(f"host all all {host}/24 scram-sha-256\n" for host in hosts)

    def address(self, host="127.0.0.1", port=None):
        return f"postgresql://shop:{PASSWORD}@{host}:{port or self.port}/postgres"

    def new_database(self):
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {(name := f'own_{os.urandom(4).hex()}')}")
        return self.address().removesuffix("postgres") + name

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self):
        self._run("pg_ctl", "start", "-Ddata", "-llog")

    def crash(self):
        """Its processes end at once, and write nothing more."""
        self._run("pg_ctl", "stop", "-Ddata", "-mimmediate")

    def dump(self, name):
        return self._run("pg_dump", self.address(), f"--schema=ivbandit_{name}")

    def connect(self):
        import psycopg

        return psycopg.connect(self.address(), autocommit=True)


@contextlib.contextmanager
def running(hosts=(), durable=False):
    """Unless it is durable, it survives its own crash but not the machine's."""
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), hosts, durable)
        server.start()
        try:
            yield server
        finally:
            server.crash()
