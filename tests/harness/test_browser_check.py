"""`harness init` for a web project, and what it writes in a real browser."""

import json
import os
import socket
from pathlib import Path

import pytest
import rig
from support import PROJECT, needs, wait_for

from cairn.harness import webapp

MODULES = PROJECT / ".tools" / "browser" / "node_modules"
PAGE = "<button onclick='{}'>Add</button><p id=cart>empty</p>"
CHECK = """module.exports = async ({ page }) => {
  await page.goto("/");
  await page.getByRole("button", { name: "Add" }).click();
  await page.getByText("1 item").waitFor({ timeout: 500 });
};
"""


def manifest(*packages, **scripts):
    return {"package.json": "\ufeff" + json.dumps({"scripts": scripts, "dependencies": dict.fromkeys(packages, "*")})}


def test_only_a_clear_web_project_is_taken_for_one(tmp_path):
    server = {"server.js": "require('node:http').createServer(serve)"}
    cases = [
        (manifest(dev="vite") | {"index.html": ""}, 'npm run dev -- --port "$PORT" --strictPort'),
        (manifest("express", dev="tsc --watch", start="node dist"), "npm run start"),
        (manifest(start="node server.js") | server, "npm run start"),
        ({"package.json": "[", "public/index.html": ""}, "node e2e/driver/static.cjs public"),
        ({"manage.py": "import django"}, 'python3 manage.py runserver "$PORT"'),
        ({"app.py": "app = Flask(__name__)"}, 'python3 -m flask --app app.py run --port "$PORT"'),
        ({"playwright.config.ts": ""}, None),
        (manifest(start="node cli.js"), "not web"),
        (manifest("vite", dev="vite build --watch"), "not web"),
        (manifest("electron", start="electron .") | {"index.html": ""}, "not web"),
    ]
    for number, (files, expected) in enumerate(cases):
        root = tmp_path / str(number)
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        app = webapp.detect(root)
        assert (app.command if app else "not web") == expected, files


def test_browser_replaces_only_untouched_scripts_and_a_check_is_a_file(dev):
    dev.commit("Page", {"index.html": "", "features.json": '[{"id": 0, "passes": false}]'})
    assert not dev.json("harness", "init", "--no-browser")["browser"]
    assert dev.json("harness", "init")["written"] == []
    plain = (dev.path / "e2e.sh").read_text()
    dev.write("e2e.sh", plain + "# mine\n")
    assert "would have to replace e2e.sh" in dev.fails("harness", "init", "--browser")
    dev.write("e2e.sh", plain)
    hook = dev.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    assert "git refused" in dev.fails("harness", "init", "--browser")
    assert dev.git("status", "--porcelain") == ""
    hook.unlink()

    dev.commit("Mine", {"init.sh": "mine"})
    assert "Your init.sh is kept" in dev.cairn("harness", "init", "--browser")
    assert (dev.path / "init.sh").read_text() == "mine" and dev.git("status", "--porcelain") == ""
    assert dev.json("harness", "init", "--browser")["written"] == []
    assert dev.json("feature", "next")["check"] is None
    missing = dev.spawn("./e2e.sh", "0")
    assert missing.returncode == 1 and "copy e2e/smoke.cjs to e2e/0.cjs" in missing.stderr
    dev.write("e2e/0.cjs", CHECK)
    assert dev.json("feature", "next")["check"] == "./e2e.sh 0"


def is_held(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_a_feature_fails_and_then_passes_in_a_real_browser(dev):
    chromium = needs(rig.program("chromium") or rig.program("chromium-browser"), "Chromium is not installed")
    node = needs(rig.program("node"), "Node.js is not installed")
    needs((MODULES / "playwright-core").is_dir(), "Playwright is not installed; run scripts/install-browser-tools")
    folders = [dev.env["PATH"], str(Path(chromium).parent), str(Path(node).parent)]
    dev.env |= {"NODE_PATH": str(MODULES), "PATH": os.pathsep.join(folders)}
    page = PAGE.format('cart.textContent = "1 item"; missing()')
    dev.commit("Shop", {"index.html": page, "package.json": '{"type": "module"}', "e2e/add.cjs": CHECK})
    assert "web project (it has index.html)" in dev.cairn("harness", "init")
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        dev.env["PORT"] = str(port)
        refused = dev.spawn("./init.sh")
        assert refused.returncode == 1 and f"something else holds port {port}" in refused.stderr
    try:
        for _ in range(2):
            started = dev.spawn("./init.sh")
            assert started.returncode == 0, started.stderr
        assert dev.spawn("./e2e.sh", "smoke").stdout == "smoke: passed\n"
        failed = dev.spawn("./e2e.sh", "add", env={"CAIRN_ARTIFACTS": str(dev.home)})
        assert failed.returncode == 1 and "missing is not defined" in failed.stderr
        assert (dev.home / "add.png").read_bytes().startswith(b"\x89PNG")
        assert dev.git("status", "--porcelain") == ""
        dev.write("index.html", page.replace("missing()", ""))
        dev.cairn("feature", "add", "add an item", "--id", "add")
        dev.cairn("feature", "verify", "add")
    finally:
        (dev.path / ".e2e" / "running").unlink(missing_ok=True)
    assert wait_for(lambda: not is_held(port))
