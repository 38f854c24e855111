import time
import uuid

import pytest

import ivbandit as ivb
from deployment.places import Place


@pytest.fixture(params=["sqlite", "postgres"])
def place(request, tmp_path):
    if request.param == "sqlite":
        return Place(tmp_path / "live.db", "shop")
    server = request.getfixturevalue("server")
    return Place(server.address(), uuid.uuid4().hex, server)


@pytest.fixture
def deploy(place):
    made = []

    def create(policy=None, **options):
        policy = policy or ivb.IVBandit(min_probability=0.05)
        options = {"seed": 0, "sync": False} | options
        made.append(ivb.Deployment.create(place.path, policy, name=place.name, **options))
        return made[-1]

    yield create
    for live in made:
        live.close()


@pytest.fixture
def shell(command, place):
    return lambda *words, **options: command(*place.in_command(words), **options)


@pytest.fixture
def clock(monkeypatch, place):
    """The time is its one element. A server's is set in place of this machine's."""
    if not place.server:
        now = [1.8e9]
        monkeypatch.setattr(time, "time", lambda: now[0])
        yield now
        return

    class Clock(list):
        def __setitem__(self, at, now):
            super().__setitem__(at, now)
            connection.execute(f"UPDATE {table} SET now = %s", [now])

    table = f"public.clock_{place.name}"
    monkeypatch.setattr("ivbandit.deployment._stores._postgres.CLOCK", f"now FROM {table}")
    with place.server.connect() as connection:
        connection.execute(f"CREATE TABLE {table} AS SELECT 1.8e9::float8 AS now")
        yield Clock([1.8e9])
