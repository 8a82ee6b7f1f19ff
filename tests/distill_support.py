"""A session that taught something, and commands that play the agent which distils it."""

import json
import shlex

from sessions_support import Session

ASKED = "Keep prices in integer cents, because floats drift when we add tax"
FOUND = "The totals were off because tax was **rounded on each line**. I now round once, in `total()`."
DECISION = {
    "kind": "decision",
    "text": "Prices are integer cents",
    "why": "floats drift",
    "quote": "Keep prices in integer cents",
    "files": ["cart.py"],
}
LESSON = {
    "kind": "lesson",
    "text": "Rounding each line skews totals",
    "why": "",
    "quote": "the totals were off because tax\nwas rounded on each line",
    "files": [],
}


def taught(clone, name="s1", **options):
    return Session(clone, name, **options).ask(ASKED).edit().reply(FOUND)


def agent(clone, *items, first=":"):
    """A shell line that answers with the items, after running `first`. It keeps the prompts that it gets."""
    (clone.home / "answer.json").write_text(json.dumps({"items": items}))
    home = shlex.quote(str(clone.home))
    return f"cat >> {home}/prompts; printf '\\0' >> {home}/prompts; {first}; cat {home}/answer.json"


def prompts(clone):
    path = clone.home / "prompts"
    return path.read_text().split("\0")[:-1] if path.exists() else []


def proposals(clone):
    """As they are stored."""
    return [event for event in map(json.loads, clone.cairn("export").splitlines()) if event["kind"] == "proposal"]
