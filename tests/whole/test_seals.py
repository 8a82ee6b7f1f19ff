"""What import-linter cannot see: a method that takes SQL or git's arguments is called only from its own package."""

import re

import pytest
from support import PROJECT

SOURCE = PROJECT / "src/cairn"


@pytest.mark.parametrize(
    ("call", "package"),
    [(r"repo\.(ask|read|run|attempt)\(|copy\.run\(", "git"), (r"index\.(rows|events|use)\(", "context/index")],
)
def test_callers_ask_by_name(call, package):
    callers = {path for path in SOURCE.rglob("*.py") if re.search(call, path.read_text(encoding="utf-8"))}
    assert {path.parent for path in callers} == {SOURCE / package}
