"""The words that a door has to know before it can parse anything."""

from cairn import hosts
from cairn.context import kinds

AGENTS = hosts.NAMES
UNATTENDED_AGENTS = ("claude", "codex")
STATUSES = kinds.STATUSES
KNOWLEDGE = kinds.KNOWLEDGE
TASKS = kinds.TASKS
# The kinds whose `capture` command needs nothing of its own.
COMMANDS = {kind.name: kind.command for kind in kinds.TABLE if kind.command}
# What `Cairn.note` takes.
NOTE_KINDS = ("goal", "done", "message", *COMMANDS)


def agents_with_memory() -> list[str]:
    return hosts.with_memory()
