"""What judges a session, and which of its changes would weaken that. This catches shortcuts; it is no sandbox."""

import posixpath
from collections.abc import Mapping, Sequence
from functools import cached_property

from cairn.base import text
from cairn.clone.config import TRACKED_NAME
from cairn.features.globs import matches
from cairn.features.listing import E2E
from cairn.git.repo import Repo
from cairn.harness.protected import added_tests, check_files, conventions, runner_config, task_files
from cairn.harness.protected.baseline import Baseline, as_text
from cairn.harness.protected.check_files import INIT, Use

_PROMPTS = ".cairn/prompts/"
_FIXED = {E2E: "it runs the checks", INIT: "it prepares every check", TRACKED_NAME: "it holds the checks' time limit"}
_PROMPT = "a prompt of the harness"
_TEST = "an existing test"
_CONFIGURATION = "a test runner's configuration"
_SHOWN_CHARACTERS = 60


class Judges:
    """`commit` is where the session started, `globs` the list's `protected`, and `product` all features' `paths`."""

    def __init__(
        self, repo: Repo, commit: str, checks: Sequence[str], globs: Sequence[str], product: Sequence[str]
    ) -> None:
        self._baseline = Baseline(repo, commit)
        self._uses = {check: check_files.uses(self._baseline, check) for check in dict.fromkeys(checks)}
        self._subjects = _subjects([use for uses in self._uses.values() for use in uses])
        self._listed = _anywhere([glob for glob in globs if not glob.startswith("!")])
        self._freed = _anywhere([glob[1:] for glob in globs if glob.startswith("!")])
        self._product = list(dict.fromkeys(product))

    def named_by(self, check: str) -> list[str]:
        """The paths whose content decides a check's verdict, whether or not they exist."""
        uses = self._uses.get(check) or check_files.uses(self._baseline, check)
        subjects = self._subjects | _subjects(uses)
        paths = {use.path for use in uses if self._is_judge(use, subjects)}
        return sorted(path for path in paths if self._fixed(path) or not matches(path, self._freed))

    def weakened(self, changed: Mapping[str, bytes | None]) -> dict[str, str]:
        """The protected ones among the changed paths, each with the reason. A removed file's content is None."""
        return {path: reason for path in sorted(changed) if (reason := self._objection(path, changed))}

    def _objection(self, path: str, changed: Mapping[str, bytes | None]) -> str | None:
        always = self._fixed(path)
        if not always and matches(path, self._freed):
            return None
        if not always and matches(path, self._listed):
            always = "listed under `protected`"
        exists = path in self._baseline.files
        named = [(check, use) for check, use in self._named.get(path, []) if self._is_judge(use, self._subjects)]
        is_test = conventions.is_test(path) or path in self._linked_tests
        may_judge = exists and (named or is_test or path.endswith(".rs"))
        if not (always or may_judge or runner_config.may_configure(path)):
            return None
        old, new = self._baseline.content(path), changed[path]
        if old == new:
            return None
        if always:
            return always
        if old is None:
            return self._as_configuration(path, old, new)
        for check, use in named:
            if not _survives(use, old, new):
                return f"the check `{text.clip(text.one_line(check), _SHOWN_CHARACTERS)}` {use.verb} it"
        if runner_config.may_configure(path):
            return self._as_configuration(path, old, new)
        if is_test:
            return None if new is not None and added_tests.only_adds(path, old, new) else _TEST
        if path.endswith(".rs") and not added_tests.keeps_inline_tests(path, old, new or b""):
            return f"{_TEST} is in it"
        return None

    def _as_configuration(self, path: str, old: bytes | None, new: bytes | None) -> str | None:
        before, after = (None if data is None else runner_config.settings(path, as_text(data)) for data in (old, new))
        if before is None:
            weakens = after and runner_config.weakens(path, after, self._baseline.files)
            return "it deselects or skips tests, or rewrites their outcomes" if weakens else None
        if posixpath.basename(path) == runner_config.CONFTEST and old is not None and new is not None:
            return None if added_tests.only_adds(path, old, new) else _CONFIGURATION
        return None if before == after else _CONFIGURATION

    def _is_judge(self, use: Use, subjects: set[str]) -> bool:
        # One script or rule is never the product, whatever else its file holds.
        paths = use.through if use.task is not None else (*use.through, use.path)
        return bool(use.verb) and all(
            conventions.looks_like_test(path) or not (path in subjects or matches(path, self._product))
            for path in paths
        )

    def _fixed(self, path: str) -> str | None:
        return _PROMPT if path.startswith(_PROMPTS) else self._fixed_files.get(path)

    @cached_property
    def _fixed_files(self) -> dict[str, str]:
        reasons = _FIXED | {link: _PROMPT for link in self._baseline.links if link.startswith(_PROMPTS)}
        return {step: reason for path, reason in reasons.items() for step in self._baseline.route(path)}

    @cached_property
    def _named(self) -> dict[str, list[tuple[str, Use]]]:
        named: dict[str, list[tuple[str, Use]]] = {}
        for check, uses in self._uses.items():
            for use in uses:
                named.setdefault(use.path, []).append((check, use))
        return named

    @cached_property
    def _linked_tests(self) -> set[str]:
        links = filter(conventions.is_test, self._baseline.links)
        targets = {step for link in links for step in self._baseline.route(link)}
        return {path for path in targets - self._subjects if not matches(path, self._product)}


def _subjects(uses: list[Use]) -> set[str]:
    return {use.path for use in uses if not use.verb}


def _anywhere(globs: list[str]) -> list[str]:
    """As in .gitignore, a name with no slash before its end matches in any folder."""
    return globs + [f"*/{glob}" for glob in globs if glob and "/" not in glob.rstrip("/")]


def _survives(use: Use, old: bytes, new: bytes | None) -> bool:
    if use.task is not None:
        before, after = (task_files.lines(use.path, as_text(data), use.task) for data in (old, new or b""))
        return not before or before == after
    return new is not None and use.verb == "runs" and added_tests.only_adds(use.path, old, new)
