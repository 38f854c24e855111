"""examples/shop.py, on two uvicorn workers."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import ivbandit as ivb


def test_workers_share_decisions_and_rewards(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "examples" / "shop.py", tmp_path)
    subprocess.run([sys.executable, "shop.py"], cwd=tmp_path, check=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        line = f"-m uvicorn shop:app --workers 2 --log-level error --fd {listener.fileno()}"
        server = subprocess.Popen(
            [sys.executable, *line.split()], cwd=tmp_path, pass_fds=[listener.fileno()]
        )

        def post(path, body=None):
            connection = HTTPConnection(*listener.getsockname(), timeout=60)
            connection.request("POST", path, json.dumps(body), {"content-type": "application/json"})
            response = connection.getresponse()
            answer = response.status, json.load(response)
            connection.close()
            return answer

        try:
            with ThreadPoolExecutor(4) as pool:
                visits = [f"/visits/v{i % 40}" for i in range(120)]
                banners = list(pool.map(post, visits, [{"country": "SE", "age": None}] * 120))
                clicks = list(pool.map(post, [f"{path}/click" for path in visits]))
            refusals = post("/visits/nobody/click")[0], post("/visits/x", {"a": [1, "b"]})[0]
        finally:
            server.terminate()
            server.wait()
    assert banners == banners[:40] * 3
    assert sum(answer["counted"] for _, answer in clicks) == 40
    assert refusals == (404, 422)
    status = ivb.Deployment(tmp_path / "shop.db").status()
    assert (status.decisions, status.rewards, status.repeated) == (40, 40, 80)
