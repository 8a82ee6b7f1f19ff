"""What a file's path or first line says of it."""

import re

_IN_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|specs?|e2e|cypress|test[-_]?data|(unit|integration|e2e)[-_]tests?"
    r"|__(tests|snapshots|mocks|fixtures)__|[^/]+-snapshots)/|^(fixtures|goldens?|snapshots)/",
    re.IGNORECASE,
)
_TEST_NAME = re.compile(
    r"(^|/)(test[-_][^/]*|tests?|conftest)\.(py|[cm]?[jt]sx?|rb|rs|sh|bash)$"
    r"|[._-](tests?|spec|cy|e2e)\.(py|[cm]?[jt]sx?|go|rb|rs|sh|bash)$"
    r"|\.(bats|snap|ambr|golden|feature)$|(?-i:(Tests?|IT)\.(java|kt))$",
    re.IGNORECASE,
)
_INCIDENTAL = re.compile(
    r"(^|/)(__pycache__|node_modules|\.pytest_cache)/"
    r"|(^|/)(readme(\.md)?|\.gitkeep|\.gitignore|package(-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|requirements\.txt)$",
    re.IGNORECASE,
)
_PICKED_UP = re.compile(r"(^|/)(conftest\.py|sitecustomize\.py|pytest\.ini|\.npmrc|\.yarnrc(\.yml)?|\.mocharc\.\w+)$")
_CHECK_NAME = re.compile(r"(^|/)(run[-_]?)?(tests?|checks?|verify|e2e|smoke|acceptance)([/._:-]|$)", re.IGNORECASE)
_SHELL_LINE = re.compile(r"#!.*\b(ba|da|k|z)?sh\b")


def is_test(path: str) -> bool:
    """A test, or its fixture, snapshot or golden file."""
    return bool(_IN_TEST_FOLDER.search(path) or has_test_name(path)) and not _INCIDENTAL.search(path)


def may_steer_tests(path: str) -> bool:
    """Whether a runner may pick it up unasked, though it is no test itself: a helper, a stub or a setting."""
    return bool(_PICKED_UP.search(path)) or (is_test(path) and not has_test_name(path))


def has_test_name(path: str) -> bool:
    return bool(_TEST_NAME.search(path))


def looks_like_test(name: str) -> bool:
    """Wider than `is_test`, for a file, script or rule that a check is known to run."""
    return bool(_CHECK_NAME.search(name)) or is_test(name)


def is_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return bool(_SHELL_LINE.match(text))
    return path.endswith((".sh", ".bash")) or ("." not in path.rpartition("/")[2] and "\0" not in text)
