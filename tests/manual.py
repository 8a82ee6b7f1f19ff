"""Read the examples out of the manual, and compare real output with them."""

import re
import shlex

from support import PROJECT

PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").rglob("*.md"))]
_ID = r"\b[0-9a-f]{7,8}\b"


def read(name):
    return (PROJECT / name).read_text(encoding="utf-8")


def blocks(name, *languages):
    """The language and the text of each fenced block."""
    return [block for block in re.findall(r"^```(\w*)\n(.*?)^```", read(name), re.S | re.M) if block[0] in languages]


def commands(name):
    """The words of each line of the shell blocks."""
    lines = (line for _, block in blocks(name, "sh") for line in block.splitlines())
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def ids_if_shown(example, printed):
    """The real id for each of the example's. Spacing, rules and ages are free, and `...` stands for anything."""
    pieces = re.sub(_ID, "\0", example).split("...")
    pattern = ".*?".join(re.escape(_essence(piece)) for piece in pieces).replace("\0", "([0-9a-f]{7,8})")
    found = re.fullmatch(pattern, _essence(printed))
    assert found, f"the manual shows:\n{example}\nbut it printed:\n{printed}"
    return dict(zip(re.findall(_ID, example), found.groups(), strict=True))


def _essence(output):
    return re.sub(r"justnow|\d+minutes?ago", "AGE", re.sub(r"[\s─]", "", output))


def with_real_ids(line, real):
    return re.sub(_ID, lambda shown: real[shown[0]], line)
