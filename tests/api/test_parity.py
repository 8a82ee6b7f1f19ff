"""The same operations through the API, the command line and MCP give the same results and the same errors."""

import json
import re

import anyio
from mcp import Client, StdioServerParameters
from support import SCRIPTS

from cairn import Cairn, CairnError

# The MCP tool with its arguments, the command line, and the API's call. DECISION stands for an earlier result's id.
OPERATIONS = [
    ("note", {"kind": "goal", "text": "discounts"}, ["capture", "goal", "discounts"]),
    (
        "note",
        {"kind": "Decision", "text": "floats", "why": "easy", "files": ["cart.py"]},
        ["capture", "decision", "floats", "--why", "easy", "--file", "cart.py"],
    ),
    (
        "note",
        {"kind": "decision", "text": "cents", "replaces": "DECISION"},
        ["capture", "decision", "cents", "--replaces", "DECISION"],
    ),
    ("note", {"kind": "todo", "text": "raise", "private": True}, ["capture", "todo", "raise", "--private"]),
    ("note", {"kind": "think", "text": " "}, ["capture", "think", " "]),
    ("note", {"kind": "act", "text": "x", "files": ["../x"]}, ["capture", "act", "x", "--file", "../x"]),
    ("checkpoint", {"key": "R1", "status": "BLOCKED"}, ["capture", "checkpoint", "R1", "--status", "BLOCKED"]),
    ("note", {"kind": "done", "text": "R1"}, ["capture", "done", "R1"]),
    ("note", {"kind": "done", "text": "R1"}, ["capture", "done", "R1"]),
    ("reopen", {"id": "R1"}, ["capture", "reopen", "R1"]),
    ("edit", {"id": "R1", "text": "refunds", "to": "me"}, ["capture", "edit", "R1", "refunds", "--to", "me"]),
    ("note", {"kind": "todo", "text": "x", "to": "zed"}, ["capture", "todo", "x", "--to", "zed"]),
    ("tasks", {"mine": True}, ["recall", "tasks", "--mine"]),
    ("note", {"kind": "done", "text": "DECISION"}, ["capture", "done", "DECISION"]),
    ("capture_memory", {"agent": "nobody"}, ["capture", "memory", "--agent", "nobody"]),
    ("capture_memory", {"message": "label"}, ["capture", "memory", "-m", "label"]),
    ("related", {"text": "prices in cents"}, ["recall", "related", "prices in cents"]),
    ("search", {"query": "cents?"}, ["recall", "search", "cents?"]),
    ("search", {"query": "cents", "kind": "DECISION "}, ["recall", "search", "cents", "--kind", "DECISION "]),
    ("search", {"query": "cents", "kind": "wish"}, ["recall", "search", "cents", "--kind", "wish"]),
    ("knowledge", {"files": ["cart.py"]}, ["recall", "knowledge", "--file", "cart.py"]),
    ("knowledge", {"candidates": True}, ["recall", "knowledge", "--candidates"]),
    ("show", {"id": "DECISION"}, ["show", "DECISION"]),
    ("show", {"id": "money.md"}, ["show", "money.md"]),
    ("show", {"id": "HEAD", "everything": True}, ["show", "HEAD", "--all"]),
    ("show", {"id": "../money.md"}, ["show", "../money.md"]),
    ("show", {"id": " "}, ["show", " "]),
    ("why", {"target": "cart.py:1"}, ["why", "cart.py:1"]),
    ("why", {"target": "HEAD", "format": "markdown"}, ["why", "HEAD", "--format", "markdown"]),
    ("why", {"target": "nowhere.py"}, ["recall", "why", "nowhere.py"]),
    ("resume", {}, ["recall", "resume"]),
    ("resume", {"branch": "origin/main", "budget": 300}, ["recall", "resume", "origin/main", "--budget", "300"]),
    ("resume_pack", {}, ["recall", "pack"]),
    ("resume_pack", {"include_private": True}, ["recall", "pack", "--include-private"]),
    ("resume_pack", {"session": "nobody"}, ["recall", "pack", "--session", "nobody"]),
]
CALLS = {
    "note": lambda project, **given: project.note(**given).to_json(),
    "checkpoint": lambda project, **given: project.checkpoint(**given).to_json(),
    "reopen": lambda project, id: project.reopen(id).to_json(),
    "edit": lambda project, id, **given: project.edit(id, **given).to_json(),
    "tasks": lambda project, **given: project.tasks(**given).to_json(),
    "capture_memory": lambda project, **given: project.capture_memory(**given).to_json(),
    "related": lambda project, text: project.related(text).to_json(),
    "search": lambda project, query, kind=(): project.search(query, kinds=kind).to_json(),
    "knowledge": lambda project, **given: project.knowledge(**given).to_json(),
    "show": lambda project, id, **given: project.show(id, **given).to_json(),
    "why": lambda project, target, format=None: (project.describe if format else project.why)(target).to_json(),
    "resume": lambda project, **given: project.resume(**given).as_text(),
    "resume_pack": lambda project, **given: project.pack(**given).to_json(),
}


async def played(clone, operate):
    """What each operation gave, with ids numbered as they appear and without times and the home directory."""
    clone.remember({"money.md": "Prices are integer cents."})
    outcomes, decision = [], ""
    for operation in OPERATIONS:
        outcome = await operate(*json.loads(json.dumps(operation).replace('"DECISION"', f'"{decision}"')))
        if isinstance(outcome, dict) and outcome.get("kind") == "decision":
            decision = outcome["id"]
        outcomes.append(outcome)
    whole = json.dumps(outcomes).replace(str(clone.memory_dir), "MEMORY").replace(str(clone.home), "HOME")
    whole = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", whole)
    numbers = {}
    return json.loads(
        re.sub(r"\b([0-9a-f]{7})[0-9a-f]*\b", lambda id: f"#{numbers.setdefault(id[1], len(numbers))}", whole)
    )


def same_person(world, name):
    clone = world.clone(name)
    clone.env |= {"GIT_AUTHOR_NAME": "Dev", "GIT_AUTHOR_EMAIL": "dev@example.com"}
    return clone


def through_the_api(clone, monkeypatch):
    for name, value in clone.env.items():
        monkeypatch.setenv(name, value)

    async def operate(tool, given, _):
        try:
            return CALLS[tool](Cairn.open(clone.path), **given)
        except CairnError as error:
            return {"error": str(error)}

    return anyio.run(played, clone, operate)


def through_the_command_line(clone):
    async def operate(tool, _, line):
        result = clone.run(*line, *([] if tool == "resume" else ["--json"]))
        if result.returncode:
            last = result.stderr.splitlines()[-1]
            return {"error": last.removeprefix("error: ").removeprefix("Error: Invalid value: ").removesuffix(".")}
        return result.stdout if tool == "resume" else json.loads(result.stdout)

    return anyio.run(played, clone, operate)


def through_mcp(clone, play=played):
    async def converse():
        server = StdioServerParameters(command=str(SCRIPTS / "cairn"), args=["mcp"], cwd=clone.path, env=clone.env)
        async with Client(server) as client:

            async def operate(tool, given, _=None):
                result = await client.call_tool(tool, given)
                if result.is_error:
                    return {"error": result.content[0].text.removeprefix(f"Error executing tool {tool}: ")}
                return result.structured_content.get("result", result.structured_content)

            return await play(clone, operate)

    return anyio.run(converse)


def test_the_three_doors_agree(world, monkeypatch):
    expected = through_the_api(same_person(world, "api"), monkeypatch)
    assert sum("error" in outcome for outcome in expected if isinstance(outcome, dict)) == 11
    assert through_the_command_line(same_person(world, "cli")) == expected
    assert through_mcp(same_person(world, "mcp")) == expected


def test_a_thought_cannot_replace_a_decision_over_mcp(dev):
    decision = dev.note("decision", "cents")
    outcome = through_mcp(dev, lambda _, call: call("note", {"kind": "think", "text": "x", "replaces": decision}))
    assert "a think note replaces nothing" in outcome["error"]
    assert [item["id"] for item in dev.resume()["decisions"]] == [decision]


def test_resume_gives_the_memory_index_over_mcp(dev):
    dev.remember({"MEMORY.md": "- Prices are in cents\n"})
    briefing = through_mcp(dev, lambda _, call: call("resume", {"memory": True}))
    assert "Prices are in cents" in briefing and briefing == dev.cairn("recall", "resume", "--memory")


def test_an_agent_is_told_the_warnings_of_its_call(dev):
    async def play(_, call):
        named = await call("note", {"kind": "act", "text": "moved it", "files": ["typo.py"]})
        task = await call("note", {"kind": "todo", "text": "test it"})
        return named, task, await call("note", {"kind": "done", "text": task["id"], "why": "it passes"})

    named, task, closed = through_mcp(dev, play)
    assert named["warnings"] == ["there is no file typo.py; the note names it all the same"]
    assert "warnings" not in task and "keeps no reason" in closed["warnings"][0]
