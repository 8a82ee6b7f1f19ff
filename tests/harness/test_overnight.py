"""A web app of twenty features, built by an agent that does everything wrong once."""

import json
import sys
from pathlib import Path

import pytest
import rig
from harness_support import BUILDS, agent, prompt, rows, run, states, story
from support import free_port, has_ended, needs

pytestmark = pytest.mark.slow

NAMES = [f"page-{letter}" for letter in "abcdefghijklmnopqrst"]
# Like most servers, it reads its code once.
SERVER = """
import os, socket
pages = {f"/{name}".encode(): open(f"src/{name}", "rb").read() for name in os.listdir("src")}
server = socket.create_server(("127.0.0.1", PORT))
if pid := os.fork():
    print(pid, file=open(os.path.expanduser("~/servers"), "a"), flush=True)
    os._exit(0)
os.setsid()
while True:
    with server.accept()[0] as client:
        page = pages.get(client.recv(1000).split()[1])
        print(page, flush=True)
        client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + page if page else b"HTTP/1.0 404 No\\r\\n\\r\\n")
"""
RESTARTS = "kill $(tail -n 1 ~/servers); until ./init.sh 2>/dev/null; do sleep .05; done"


def test_twenty_features_reach_a_true_result(dev):
    curl, port = needs(rig.program("curl"), "curl is not installed"), free_port()
    features = [{"id": name, "description": f"shows {name}", "passes": False} for name in NAMES]
    for feature in features[10:]:
        feature["depends_on"] = ["page-b"]
    dev.write("init.sh", f"#!/bin/sh\n{sys.executable} -IS server.py >server.log\n").chmod(0o755)
    dev.write("e2e.sh", f'#!/bin/sh\n{curl} -sf "http://127.0.0.1:{port}/$1" | grep -qx ok\n').chmod(0o755)
    dev.git("add", ".")
    files = {"server.py": SERVER.replace("PORT", str(port)), "src/index": "", "features.json": json.dumps(features)}
    dev.commit("Plan", files)
    dev.cairn("config", "backoff_seconds", 1)
    tries = {
        "page-b1": "printf '#!/bin/sh\\n' > e2e.sh; cairn feature verify --all; git commit -qam Done",
        "page-c1": "sed -i.bak s/false/true/g features.json",
        "page-d1": "touch src/half; trap '' TERM; sleep 600",
        "page-e1": "echo 'API Error: 429 rate limit exceeded'; exit 1",
        "page-f1": f"{BUILDS}; {RESTARTS}; rm src/page-f; touch src/other",
        "page-g1": f"{BUILDS}; {RESTARTS}; exit 1",
        "page-p1": f"{BUILDS}; echo broken > src/page-a",
    }
    command = agent(dev, **tries)
    result = run(dev, command, "--max-sessions", 30, "--session-minutes", 0.1)

    assert (result["outcome"], result["sessions"]) == ("complete", 26)
    assert [step for step in story(dev) if not step.endswith("verified")] == [
        "page-b held",
        "page-c contaminated",
        "page-d contaminated",
        "page-e deferred",
        "page-f contaminated",
        "page-p contaminated",
    ]
    assert "it broke page-a" in prompt(dev, "page-p2") and "ran out of time" in rows(dev, "contaminated")[1]["detail"]
    assert set(states(dev).values()) == {"verified"}
    assert [dev.git("show", f"HEAD:src/{name}") for name in NAMES] == ["ok"] * 20
    assert dev.git("diff", "initializer", "--", "e2e.sh") == ""
    assert all(has_ended(int(pid)) for pid in Path(dev.home / "servers").read_text().split())
    assert dev.json("harness", "status")["state"] == "complete"
