"""A feature list as people really write one. A list that cannot be read is an error, never an empty list."""

import contextlib
import graphlib
import hashlib
import math
import re
import shlex
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import text
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.statefile import replace_file
from cairn.features import document
from cairn.features.document import Node

NAMES = ("features.json", "feature_list.json")
PROGRESS = "claude-progress.txt"
E2E = "e2e.sh"

_MOST_BYTES = 10 * 1024 * 1024
_TITLES = ("title", "name", "description", "notes")
_DONE = ("done", "completed", "complete", "passing", "passed")
_OPEN = ("pending", "todo", "not_started", "backlog", "open", "failing")
_DROPPED = ("superseded", "dropped", "cancelled", "canceled", "wontfix", "obsolete")
_RANKS = {"critical": 0, "highest": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "lowest": 4}
_NO_CASE = "no check is written for the feature"
_MEND = "correct the file; cairn has not changed it"


class NotAListError(CairnError):
    """Many a `features.json` is something else."""


class Feature(NamedTuple):
    id: str
    title: str
    priority: float
    says_done: bool
    dropped: bool
    blocked: bool
    depends_on: tuple[str, ...]
    paths: tuple[str, ...]
    declared_check: str | None
    node: Node

    @property
    def command(self) -> str:
        return self.declared_check or f"./{E2E} {shlex.quote(self.id)}"


class FeatureList:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self._data = path, data
        try:
            if len(data) > _MOST_BYTES:
                raise ValueError("it is over the limit of 10 MiB")
            self._source = text.decode(data)
            root = document.parse(self._source)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise CairnError(f"{path.name} is not UTF-8 text at line {line}", "save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise CairnError(f"{path.name} is not valid JSON ({error})", _MEND) from None
        wrapped = root.get("features", "featurelist")
        self._container = wrapped or root
        shared = root.get("verify") if wrapped else None
        entries = self._container.children
        if not isinstance(self._container.value, list | dict) or (entries and not any(map(_is_feature, entries))):
            raise NotAListError(
                f"{path.name} is not a feature list", f"put the features in {NAMES[path.name == NAMES[0]]}"
            )
        slugs = Counter[str]()
        self.features = [self._feature(node, shared, slugs) for node in entries]
        self._check_ids()

    def find(self, name: str) -> Feature:
        for matches in (lambda each: each.id == name, lambda each: name and each.id.lower().startswith(name.lower())):
            if len(found := list(filter(matches, self.features))) == 1 and (found[0].id == name or not name.isdigit()):
                return found[0]
        raise NotFoundError(
            f"no single feature in {self.path.name} has the id {name}", "`cairn feature list` shows them"
        )

    def has_check(self, feature: Feature) -> bool:
        if feature.declared_check or self._script is None:
            return bool(feature.declared_check)
        # The scaffold's script refuses every feature that has not been given a case.
        return _NO_CASE not in self._script or bool(
            re.search(rf"(?m)^[^#\n]*(?<![\w-]){re.escape(feature.id)}['\"]?[|)]", self._script)
        )

    @cached_property
    def _script(self) -> str | None:
        path = self.path.parent / E2E
        return text.decode(path.read_bytes(), "replace") if path.is_file() else None

    def mark(self, feature: Feature, done: bool) -> None:
        """Change the one value that says whether the feature is done, in the file's own words."""
        if feature.says_done == done:
            return
        passes, status = feature.node.get("passes"), feature.node.get("status")
        if passes:
            value = str(done).lower() if isinstance(passes.value, str) else done
            self._save(document.with_value(self._source, passes, value))
        elif status:
            self._save(document.with_value(self._source, status, self._status_word(done)))
        else:
            empty = next((each for each in feature.node.children if (each.key or "").lower() == "passes"), None)
            source = self._source
            self._save(
                document.with_value(source, empty, done)
                if empty
                else document.with_member(source, feature.node, "passes", done)
            )

    def add(self, title: str, identity: str | None, more: dict[str, object]) -> Feature:
        model = self.features[-1].node if self.features else None
        numbers = [int(each.id) for each in self.features if re.fullmatch(r"[0-9]{1,9}", each.id)]
        numbered = bool(numbers) and len(numbers) == len(self.features)
        identity = identity or (str(max(numbers) + 1) if numbered else _slug(title))
        if any(each.id == identity for each in self.features):
            raise CairnError(f"there is already a feature {identity}", "choose another id with --id")
        model_id, model_title = (model and model.get(*names) for names in (("id",), _TITLES))
        entry: dict[str, object] = {
            "id": int(identity) if model_id and isinstance(model_id.value, int) and identity.isdecimal() else identity,
            (model_title and model_title.key) or "description": title,
            **more,
        }
        entry |= (
            {"status": self._status_word(False)}
            if model and model.get("status") and not model.get("passes")
            else {"passes": False}
        )
        key = identity if isinstance(self._container.value, dict) else None
        self._save(document.with_member(self._source, self._container, key, entry))
        return self.find(identity)

    def _save(self, source: str) -> None:
        checked = FeatureList(self.path, text.encode_like(source, self._data))
        replace_file(self.path, checked._data)
        self.__dict__.update(checked.__dict__)

    def _status_word(self, done: bool) -> str:
        words = _DONE if done else _OPEN
        used = (status.value for each in self.features if (status := each.node.get("status")))
        return next((str(each) for each in used if _word(each) in words), words[0])

    def _feature(self, node: Node, shared: Node | None, slugs: Counter[str]) -> Feature:
        if not isinstance(node.value, dict):
            raise self._error(node, "a feature has to be an object")
        named, check = node.get("id"), node.get("verify") or shared
        if named and (not isinstance(named.value, str | int | float) or isinstance(named.value, bool)):
            raise self._error(named, "an id has to be text or a number")
        if check and (not isinstance(check.value, str) or "\0" in check.value):
            raise self._error(check, "`verify` has to be one shell command")
        title = next((_clean(found.value) for name in _TITLES if (found := node.get(name))), "")
        if (identity := _clean(named.value) if named else node.key and _clean(node.key)) is None:
            # A position would pass one feature's evidence to another when a line is inserted.
            slugs[slug := _slug(title)] += 1
            identity = slug if slugs[slug] == 1 else f"{slug}-{slugs[slug]}"
        passes, status = (_word(found.value) if (found := node.get(name)) else None for name in ("passes", "status"))
        priority = node.get("priority")
        return Feature(
            identity,
            title or identity,
            _rank(priority.value) if priority else math.inf,
            passes in ("true", "yes") if passes else status in _DONE,
            status in _DROPPED,
            status == "blocked",
            _strings(node.get("dependson", "dependencies")),
            _strings(node.get("paths")),
            (text.well_formed(check.value).strip() or None) if check else None,
            node,
        )

    def _check_ids(self) -> None:
        by_id: dict[str, Feature] = {}
        for feature in self.features:
            if (first := by_id.setdefault(feature.id, feature)) is not feature:
                raise self._error(feature.node, f"the id {feature.id} is used at line {self._line(first.node)} too")
        try:
            graphlib.TopologicalSorter({each.id: each.depends_on for each in self.features}).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            raise self._error(by_id[cycle[0]].node, f"the dependencies form a cycle, {' → '.join(cycle)}") from None

    def _line(self, node: Node) -> int:
        return document.line_of(self._source, node)

    def _error(self, node: Node, problem: str) -> CairnError:
        return CairnError(f"{self.path.name}, line {self._line(node)}: {problem}", _MEND)


def look_for(root: Path | None) -> FeatureList | None:
    """The first that has features; an empty one does not hide the other."""
    empty = None
    for path in (root / name for name in NAMES if root and (root / name).is_file()):
        with contextlib.suppress(NotAListError), open(path, "rb") as file:
            if (found := FeatureList(path, file.read(_MOST_BYTES + 1))).features:
                return found
            empty = empty or found
    return empty


def load(root: Path) -> FeatureList:
    if found := look_for(root):
        return found
    other = next((name for name in NAMES if (root / name).exists()), None)
    cause = (
        f"{other} is not a feature list (no entry has `passes` or `status`)"
        if other
        else f"there is no {' or '.join(NAMES)}"
    )
    raise NotFoundError(cause, "create one with `cairn harness init`")


def _is_feature(node: Node) -> bool:
    return bool(
        node.get("passes", "status", "verify", "steps", "priority") or (node.get("id") and node.get("description"))
    )


def _clean(value: object) -> str:
    return text.well_formed(str(value)).replace("\0", "").strip()


def _word(value: object) -> str:
    return re.sub(r"[\s-]+", "_", str(value).strip().lower())


def _rank(value: Any) -> float:
    number = re.fullmatch(r"p?(-?[0-9]{1,9}(?:\.[0-9]+)?)", str(value).strip().lower())
    return float(number[1]) if number else _RANKS.get(_word(value), math.inf)


def _strings(node: Node | None) -> tuple[str, ...]:
    values = [] if node is None else node.value if isinstance(node.value, list) else [node.value]
    return tuple(map(_clean, values))


def _slug(title: str) -> str:
    """Different titles never share one, or one feature's evidence would count for another."""
    words = re.findall(r"[^\W_]+", title.lower())
    start = "-".join(words[:5])[:48]
    return (
        start
        if words and start == "-".join(words)
        else f"{start[:32]}-{hashlib.sha256(title.encode()).hexdigest()[:5]}"
    )
