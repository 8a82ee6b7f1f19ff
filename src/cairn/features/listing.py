"""A feature list as people really write one. A list that cannot be read is an error, never an empty list."""

import contextlib
import copy
import functools
import graphlib
import hashlib
import math
import os
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from cairn.base import document, text
from cairn.base.document import Node
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.statefile import replace_file
from cairn.features import new_ids
from cairn.git import trees
from cairn.git.repo import Repo

NAMES = ("features.json", "feature_list.json")
PROGRESS = "claude-progress.txt"
E2E = "e2e.sh"
SET_ASIDE = "Set aside a try at "  # the start of the subject of a commit that only adds such a progress line
# How the browser scaffold's script names a feature's own file.
CHECK_FILE_CALL = '"e2e/$1.cjs"'

_MOST_BYTES = 10 * 1024 * 1024
_TITLES = ("title", "name", "description", "notes")
_DONE = ("done", "completed", "complete", "passing", "passed")
_OPEN = ("pending", "todo", "not_started", "backlog", "open", "failing")
_DROPPED = ("superseded", "dropped", "cancelled", "canceled", "wontfix", "obsolete")
_RANKS = {"critical": 0, "highest": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "lowest": 4}
# Evidence is recorded under a feature's id, so other values here would orphan it.
_SLUG_WORDS = 5
_SLUG_CHARACTERS = 48
_CHARACTERS_BEFORE_A_DIGEST = 32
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
        self.path = path
        self._data = data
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
        self.quick_check = self._command(root.get("quickcheck"), "quick_check") if wrapped else None
        self.protected = _strings(root.get("protected")) if wrapped else ()
        entries = self._container.children
        if not isinstance(self._container.value, list | dict) or (entries and not any(map(_is_feature, entries))):
            other_name = NAMES[1] if path.name == NAMES[0] else NAMES[0]
            raise NotAListError(f"{path.name} is not a feature list", f"put the features in {other_name}")
        slugs = Counter[str]()
        self.features = [self._feature(node, shared, slugs) for node in entries]
        self._check_ids()

    def with_id(self, identity: str | None) -> Feature | None:
        for feature in self.features:
            if feature.id == identity:
                return feature
        return None

    def find(self, name: str) -> Feature:
        """By its id, or by a start that only its id has. A number has to be the whole id."""
        if exact := self.with_id(name):
            return exact
        if name and not name.isdigit():
            candidates = [feature for feature in self.features if feature.id.lower().startswith(name.lower())]
            if len(candidates) == 1:
                return candidates[0]
        raise NotFoundError(
            f"no single feature in {self.path.name} has the id {name}", "`cairn feature list` shows them"
        )

    def has_check(self, feature: Feature) -> bool:
        if feature.declared_check:
            return True
        if self._script is None:
            return False
        if _NO_CASE not in self._script:
            return True
        # The scaffolds' scripts refuse every feature that has not been given a file or a case.
        if CHECK_FILE_CALL in self._script and os.path.isfile(f"{self.path.parent}/e2e/{feature.id}.cjs"):
            return True
        case = rf"(?m)^[^#\n]*(?<![\w$-]){re.escape(feature.id)}['\"]?[|)]"
        return re.search(case, self._script) is not None

    @functools.cached_property
    def _script(self) -> str | None:
        path = self.path.parent / E2E
        return text.decode(path.read_bytes(), "replace") if path.is_file() else None

    def mark(self, feature: Feature, done: bool) -> None:
        """Change the one value that says whether the feature is done, in the file's own words."""
        if feature.says_done != done:
            self._save(self._marked(feature.node, done))

    def adopt(self, feature: Feature) -> None:
        """Add a feature from another version of this list, as it is written there."""
        self._save(document.with_member(self._source, self._container, feature.node.key, feature.node.value))

    def _marked(self, node: Node, done: bool) -> str:
        if passes := node.get("passes"):
            value = str(done).lower() if isinstance(passes.value, str) else done
            return document.with_value(self._source, passes, value)
        if status := node.get("status"):
            return document.with_value(self._source, status, self._status_word(done))
        for member in node.children:
            if (member.key or "").lower() == "passes":  # `get` passes over one that is null or empty
                return document.with_value(self._source, member, done)
        return document.with_member(self._source, node, "passes", done)

    def add(self, title: str, identity: str | None, more: dict[str, object]) -> Feature:
        identity = identity or self._new_id(title)
        if self.with_id(identity):
            raise CairnError(f"there is already a feature {identity}", "choose another id with --id")
        key = identity if isinstance(self._container.value, dict) else None
        self._save(document.with_member(self._source, self._container, key, self._new_entry(identity, title, more)))
        return self.find(identity)

    def _new_id(self, title: str) -> str:
        titles = {feature.id: feature.title for feature in self.features}
        return new_ids.for_title(title, titles, _slug(title))

    def _new_entry(self, identity: str, title: str, more: dict[str, object]) -> dict[str, object]:
        """In the words of the last one."""
        if not self.features:
            return {"id": identity, "description": title, **more, "passes": False}
        model = self.features[-1].node
        model_id = model.get("id")
        model_title = model.get(*_TITLES)
        is_number = model_id and isinstance(model_id.value, int) and identity.isdecimal()
        title_key = model_title.key if model_title and model_title.key else "description"
        entry = {"id": int(identity) if is_number else identity, title_key: title, **more}
        if model.get("status") and not model.get("passes"):
            entry["status"] = self._status_word(False)
        else:
            entry["passes"] = False
        return entry

    def _save(self, source: str) -> None:
        checked = _read(self.path, text.encode_like(source, self._data))
        replace_file(self.path, checked._data)
        self.__dict__.update(checked.__dict__)

    def _status_word(self, done: bool) -> str:
        words = _DONE if done else _OPEN
        for feature in self.features:
            status = feature.node.get("status")
            if status and _word(status.value) in words:
                return str(status.value)
        return words[0]

    def _feature(self, node: Node, shared: Node | None, slugs: Counter[str]) -> Feature:
        if not isinstance(node.value, dict):
            raise self._error(node, "a feature has to be an object")
        named = node.get("id")
        if named and (not isinstance(named.value, str | int | float) or isinstance(named.value, bool)):
            raise self._error(named, "an id has to be text or a number")
        titled = node.get(*_TITLES)
        title = _clean(titled.value) if titled else ""
        if named:
            identity = _clean(named.value)
        elif node.key is not None:
            identity = _clean(node.key)
        else:
            # A position would pass one feature's evidence to another when a line is inserted.
            identity = _unused_slug(title, slugs)
        passes = _word_of(node.get("passes"))
        status = _word_of(node.get("status"))
        priority = node.get("priority")
        return Feature(
            id=identity,
            title=title or identity,
            priority=_rank(priority.value) if priority else math.inf,
            says_done=passes in ("true", "yes") if passes else status in _DONE,
            dropped=status in _DROPPED,
            blocked=status == "blocked",
            depends_on=_strings(node.get("dependson", "dependencies")),
            paths=_strings(node.get("paths")),
            declared_check=self._command(node.get("verify") or shared, "verify"),
            node=node,
        )

    def _command(self, node: Node | None, key: str) -> str | None:
        if node is None:
            return None
        if not isinstance(node.value, str) or "\0" in node.value:
            raise self._error(node, f"`{key}` has to be one shell command")
        return text.well_formed(node.value).strip() or None

    def _check_ids(self) -> None:
        by_id: dict[str, Feature] = {}
        for feature in self.features:
            first = by_id.setdefault(feature.id, feature)
            if first is not feature:
                raise self._error(feature.node, f"the id {feature.id} is used at line {self._line(first.node)} too")
        try:
            graphlib.TopologicalSorter({feature.id: feature.depends_on for feature in self.features}).prepare()
        except graphlib.CycleError as error:
            _, backwards = error.args
            cycle = backwards[::-1]
            raise self._error(by_id[cycle[0]].node, f"the dependencies form a cycle, {' → '.join(cycle)}") from None

    def _line(self, node: Node) -> int:
        return document.line_of(self._source, node)

    def _error(self, node: Node, problem: str) -> CairnError:
        return CairnError(f"{self.path.name}, line {self._line(node)}: {problem}", _MEND)


def _read(path: Path, data: bytes) -> FeatureList:
    """A run reads the same list at each of its steps. Each reader gets a copy, since a list can be changed."""
    return copy.copy(_parsed(path, data))


_parsed = functools.lru_cache(maxsize=4)(FeatureList)


def look_for(root: Path | None) -> FeatureList | None:
    """The first that has features; an empty one does not hide the other."""
    if root is None:
        return None
    empty = None
    for name in NAMES:
        path = root / name
        if not path.is_file():
            continue
        with contextlib.suppress(NotAListError), open(path, "rb") as file:
            feature_list = _read(path, file.read(_MOST_BYTES + 1))
            if feature_list.features:
                return feature_list
            empty = empty or feature_list
    return empty


def committed(repo: Repo, commit: str) -> FeatureList | None:
    """As `look_for`, in a commit. One that is broken there counts as none."""
    empty = None
    for name in NAMES:
        if (content := trees.file_at(repo, commit, name)) is None:
            continue
        with contextlib.suppress(CairnError):
            feature_list = _read(repo.root / name, content)
            if feature_list.features:
                return feature_list
            empty = empty or feature_list
    return empty


def load(root: Path) -> FeatureList:
    if feature_list := look_for(root):
        return feature_list
    if present := [name for name in NAMES if (root / name).exists()]:
        cause = f"{present[0]} is not a feature list (no entry has `passes` or `status`)"
    else:
        cause = f"there is no {text.one_of(NAMES)}"
    raise NotFoundError(cause, "create one with `cairn harness init`")


def _is_feature(node: Node) -> bool:
    if node.get("passes", "status", "verify", "steps", "priority"):
        return True
    return bool(node.get("id") and node.get("description"))


def _clean(value: object) -> str:
    return text.well_formed(str(value)).replace("\0", "").strip()


def _word(value: object) -> str:
    return re.sub(r"[\s-]+", "_", str(value).strip().lower())


def _word_of(node: Node | None) -> str | None:
    return _word(node.value) if node else None


def _rank(value: Any) -> float:
    number = re.fullmatch(r"p?(-?[0-9]{1,9}(?:\.[0-9]+)?)", str(value).strip().lower())
    return float(number[1]) if number else _RANKS.get(_word(value), math.inf)


def _strings(node: Node | None) -> tuple[str, ...]:
    if node is None:
        return ()
    values = node.value if isinstance(node.value, list) else [node.value]
    return tuple(map(_clean, values))


def _unused_slug(title: str, uses: Counter[str]) -> str:
    slug = _slug(title)
    uses[slug] += 1
    return slug if uses[slug] == 1 else f"{slug}-{uses[slug]}"


def _slug(title: str) -> str:
    """Different titles never share one, or one feature's evidence would count for another."""
    words = re.findall(r"[^\W_]+", title.lower())
    start = "-".join(words[:_SLUG_WORDS])[:_SLUG_CHARACTERS]
    if words and start == "-".join(words):
        return start
    digest = hashlib.sha256(title.encode()).hexdigest()
    return f"{start[:_CHARACTERS_BEFORE_A_DIGEST]}-{digest[:5]}"
