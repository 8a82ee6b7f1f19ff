"""`cairn demo`: the handoff, played with the real commands in a temporary directory."""

import json
import os
import shlex
import site
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from cairn.base.errors import CairnError
from cairn.cli import apps, output
from cairn.hosts import claude

app = apps.new()

_CART = "def total(prices, tax):\n    return round(sum(prices) * (1 + tax))\n"
_DISCOUNTED_CART = "def total(prices, tax, discount=0):\n    return round(sum(prices) * (1 - discount) * (1 + tax))\n"
_MEMORY = {
    "MEMORY.md": "- [Rounding](rounding.md) — round once, on the total\n- [Style](style.md) — likes short answers\n",
    "rounding.md": "---\nname: rounding\nmetadata:\n  type: project\n---\nRound once, on the total.\n",
    "style.md": "---\nname: style\nmetadata:\n  type: user\n---\nLikes short answers.\n",
}


class _Person:
    """Someone with their own home and clone, and nothing of the real user's environment."""

    def __init__(self, stage: Path, role: str, clone: str) -> None:
        self.role = role
        self.home = stage / role
        self.clone = self.home / clone
        self.memory = self.home / ".claude" / "projects" / claude.encode(str(self.clone)) / "memory"
        self.clone.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(f"[user]\nname = {role.title()}\nemail = {role}@example.com\n")
        kept = (
            "PATH",
            "TERM",
            "COLORTERM",
            "NO_COLOR",
            "COLUMNS",
            "LANG",
            "LC_ALL",
            "TZ",
            "PYTHONPATH",
            "PYTHONUSERBASE",
        )
        self._env = {name: os.environ[name] for name in kept if name in os.environ}
        self._env |= {"HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1", "CAIRN_HOOK_WAIT": "1", "GIT_PAGER": "cat"}
        self._env.setdefault("PYTHONUSERBASE", site.getuserbase())

    def run(self, command: str, shown: bool = True) -> str:
        words = shlex.split(command)
        if shown:
            output.say((f"{self.role} $ ", "green"), (command, "bold"))
        if words[0] == "cairn":
            beside = Path(sys.argv[0]).absolute().with_name("cairn")
            words[:1] = [str(beside)] if os.access(beside, os.X_OK) else [sys.executable, "-P", "-m", "cairn"]
        result = subprocess.run(
            words, cwd=self.clone, env=self._env, stdin=subprocess.DEVNULL, capture_output=not shown
        )
        if result.returncode:
            raise CairnError(f"the demo's `{command}` failed", "run `cairn demo --keep DIR` and look there")
        return (result.stdout or b"").decode()


@app.command()
def demo(
    keep: Annotated[
        Path | None, typer.Option("--keep", metavar="DIR", help="Play in this new directory, and keep it.")
    ] = None,
) -> None:
    """Play a handoff between two clones.

    It runs the real commands in a temporary directory, with its own homes.

    \b
    Example:
      cairn demo
    """
    if keep:
        keep.mkdir(parents=True)
        _play(keep.resolve())
        output.say(f"The two homes are in {keep}.")
        return
    with tempfile.TemporaryDirectory(prefix="cairn-demo-") as stage:
        _play(Path(stage).resolve())


def _scene(title: str) -> None:
    output.say("")
    output.heading(title)


def _play(stage: Path) -> None:
    developer, teammate = _Person(stage, "developer", "shop"), _Person(stage, "teammate", "work/store")
    remote = shlex.quote(str(stage / "shop.git"))
    (developer.clone / "cart.py").write_text(_CART)
    for command in (
        f"git init --bare -b main {remote}",
        "git init -b main",
        "git add cart.py",
        "git commit -m 'Add the cart'",
        f"git remote add origin {remote}",
        "git push -u origin main",
        "git switch -c discounts",
        "cairn hook setup",
    ):
        developer.run(command, shown=False)
    teammate.run(f"git clone {remote} .", shown=False)

    _scene("A developer and their agent work on the branch discounts")
    developer.run('cairn capture goal "apply percentage discounts before tax"')
    developer.run('cairn capture observe "total() adds tax to the sum" --file cart.py')
    developer.run('cairn capture think "the discount has to come before tax"')
    developer.run('cairn capture rejected "rounding each line" --why "totals drift by a cent"')
    (developer.clone / "cart.py").write_text(_DISCOUNTED_CART)
    developer.run('cairn capture act "gave total() a discount" --file cart.py')
    developer.run('cairn capture milestone "cart totals take a discount"')
    developer.run('cairn capture todo "refunds ignore the discount"')
    developer.run('git commit -qam "Apply discounts before tax"')

    _scene("They snapshot what the agent learned, and hand off")
    developer.memory.mkdir(parents=True)
    for name, content in _MEMORY.items():
        (developer.memory / name).write_text(content, encoding="utf-8")
    developer.run('cairn capture memory --agent claude -m "rounding rule"')
    developer.run("git push -q origin discounts")
    developer.run("cairn push")

    _scene("A teammate picks it up, in another home and clone")
    teammate.run("git fetch -q")
    teammate.run("cairn pull")
    teammate.run("cairn recall resume discounts")
    good = json.loads(teammate.run("cairn recall memory log --json", shown=False))[0]["id"][:7]

    _scene("Their agent learns something wrong, and they roll it back")
    rounding = teammate.memory / "rounding.md"
    rounding.write_text(rounding.read_text().replace("Round once, on the total.", "Round every line."))
    teammate.run('cairn capture memory -m "after the refund session"')
    teammate.run("cairn recall memory log")
    teammate.run("cairn recall memory diff")
    teammate.run(f"cairn recall memory restore {good} --yes")
    _scene("To use it on your own project, run `cairn init` there")
