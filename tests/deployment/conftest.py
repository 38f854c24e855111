import time

import pytest

import ivbandit as ivb


@pytest.fixture
def deploy(tmp_path):
    def create(policy=None, **options):
        policy = policy or ivb.IVBandit(min_probability=0.05)
        return ivb.Deployment.create(
            tmp_path / "live.db", policy, sync=False, **{"seed": 0} | options
        )

    return create


@pytest.fixture
def clock(monkeypatch):
    now = [1.8e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now
