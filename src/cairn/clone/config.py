"""Settings: the user's file, then the tracked `.cairn.yaml`, then this clone's. Later wins."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cairn.base import limits, text
from cairn.base.errors import CairnError, LimitError
from cairn.base.statefile import replace_file
from cairn.clone import excluded

TRACKED_NAME = ".cairn.yaml"
EXCLUDE = excluded.KEY
SYNC_VARIABLE = "CAIRN_SYNC"


class Setting(NamedTuple):
    type: Literal["number", "switch", "text", "command", "list", "folders", "choice"]
    default: Any
    help: str
    # Anyone can write the tracked file, so it never names a directory or command, or loosens privacy.
    # The one remote that it may name counts only once the user has agreed.
    tracked: bool = False
    choices: tuple[str, ...] = ()  # most private first

    @property
    def holds_many(self) -> bool:
        return self.type in ("list", "folders")

    def is_more_private(self, choice: str, than: str) -> bool:
        return self.choices.index(choice) < self.choices.index(than)


SETTINGS = {
    "budget": Setting("number", 6000, "Size of the briefing in bytes", tracked=True),
    "default_branch": Setting("text", None, "The branch that others are merged into", tracked=True),
    "private": Setting("list", [], "Patterns of memory files that are never published", tracked=True),
    "share_sessions": Setting(
        "choice",
        "summary",
        "How much of a captured session the team gets",
        tracked=True,
        choices=("none", "summary", "full"),
    ),
    "share_user_memory": Setting("switch", False, "Publish memory files of type `user`"),
    "remote": Setting("text", None, "The remote for push and pull"),
    "personal_remote": Setting("text", None, "The URL for `push --personal` and `pull --personal`"),
    "team_remote": Setting("text", None, "The URL where the team keeps its memory, once you have agreed", tracked=True),
    "sync": Setting("choice", "off", "What hooks do unasked: pull, or also push", choices=("off", "pull", "auto")),
    "sync_minutes": Setting("number", 5, "Minutes after a push before a turn's end makes another"),
    "transport": Setting("choice", "auto", "Where a remote keeps cairn's data", choices=("auto", "refs", "branches")),
    "backup": Setting("switch", True, "Mirror this clone's data into the user data directory"),
    EXCLUDE: Setting("folders", [], "Folders in which user-level hooks do nothing"),
    "remind": Setting("switch", True, "Remind the agent to write a note after a turn that changed code", tracked=True),
    "recall": Setting("switch", True, "Offer the agent related notes and sessions at a prompt", tracked=True),
    "distill": Setting("command", None, "Who proposes knowledge when a session ends: claude, codex or a command"),
    "distill_timeout": Setting("number", 120, "Seconds that distilling one session may take"),
    "distill_calls": Setting("number", 20, "Calls that distilling may make in a day"),
    "verify_timeout": Setting("number", 600, "Seconds that a feature's check may take", tracked=True),
    "claim_minutes": Setting("number", 120, "Minutes after which a claim on a feature expires", tracked=True),
    "max_tries": Setting("number", 3, "Sessions that the harness spends on one feature", tracked=True),
    "backoff_seconds": Setting(
        "number", 5, "The harness's first wait after a host's error; each next is 3 times as long"
    ),
}
_DIRECTORY = Setting("text", None, "")
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_MOST_DIGITS = 9
_HOW_TO_EXCLUDE = f"use `cairn config --global {EXCLUDE} DIR`"


def memory_settings(titles: Mapping[str, str]) -> dict[str, Setting]:
    """One for each host that keeps memory, given the hosts' names and titles."""
    return {
        f"memory_dir.{name}": _DIRECTORY._replace(help=f"{title}'s memory directory, instead of finding it")
        for name, title in titles.items()
    }


def user_config_path() -> Path:
    import platformdirs

    return platformdirs.user_config_path("cairn") / "config.yaml"


def user_data_dir() -> Path:
    import platformdirs

    return platformdirs.user_data_path("cairn")


class Config:
    def __init__(
        self,
        work_tree: Path | None,
        state_dir: Path | None,
        warn: Callable[[str], None],
        known: Mapping[str, Setting] = SETTINGS,
        mending: bool = False,
    ) -> None:
        """With no `state_dir`, these are the user's settings alone, and `set` changes the user's file.

        While `mending`, a value in the file that `set` changes is passed over if it is not valid.
        """
        self.known = known
        self._own_path = state_dir / "config.yaml" if state_dir else user_config_path()
        self._warn = warn
        self._values = {key: setting.default for key, setting in known.items()}
        self._sources = dict.fromkeys(known, "default")
        self._from_tracked_file: set[str] = set()
        self.tightened_by: set[str] = set()  # the commits whose tracked file has been taken in
        self.paths: list[Path] = []  # the files that it comes from, or would if they were there
        self._load(user_config_path(), mending=mending and not state_dir)
        if not state_dir:
            return
        if work_tree:
            self._load(work_tree / TRACKED_NAME, tracked=True)
        self._load(self._own_path, mending=mending)
        if mode := os.environ.get(SYNC_VARIABLE, "").strip():
            self._take("sync", _checked("sync", mode, SYNC_VARIABLE), SYNC_VARIABLE, tracked=False)

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def source(self, key: str) -> str:
        return self._sources[key]

    def is_from_users_file(self, key: str) -> bool:
        return self._sources[key] == str(user_config_path())

    def is_from_tracked_file(self, key: str) -> bool:
        return key in self._from_tracked_file

    def set(self, key: str, value: str | None) -> None:
        """Set a key, or remove it. A list gains the value."""
        if key == EXCLUDE and value is not None and self._own_path != user_config_path():
            raise CairnError(f"{key} is not a setting of one clone", _HOW_TO_EXCLUDE)
        stored = dict(_read(self._own_path))
        if value is None:
            stored.pop(key, None)
        else:
            checked = _checked(key, value, "the command")
            if self.known[key].holds_many:
                earlier = _checked(key, stored.get(key) or [], self._own_path)
                as_written = stored[key] if isinstance(stored.get(key), list) else earlier
                checked = [*as_written, *(item for item in checked if item not in earlier)]
                _check_patterns(checked, self._own_path)
            stored[key] = checked
        self._store(key, stored)
        if value is not None:
            self._take(key, _checked(key, stored[key], self._own_path), self._own_path, tracked=False)

    def stop_excluding(self, folders: Sequence[str]) -> None:
        """Take these out of `exclude`, under whatever names the file has them."""
        stored = dict(_read(self._own_path))
        given = stored.pop(EXCLUDE, None) or []
        listed = _checked(EXCLUDE, given, self._own_path)
        places = list(map(os.path.realpath, listed))
        for folder in folders:
            if os.path.realpath(folder) not in places:
                raise CairnError(
                    f"{EXCLUDE} does not list {folder}", f"`cairn config --global {EXCLUDE}` shows what it does"
                )
        unwanted = set(map(os.path.realpath, folders))
        as_written = given if isinstance(given, list) else [given]
        if kept := [item for item, place in zip(as_written, places, strict=True) if place not in unwanted]:
            stored[EXCLUDE] = kept
        self._store(EXCLUDE, stored)

    def _store(self, key: str, stored: dict[str, Any]) -> None:
        data = self._rewritten(key, stored)
        list(_parse(data, self._own_path))  # a file that is past a limit would stop every later command
        replace_file(self._own_path, data)

    def _rewritten(self, key: str, stored: dict[str, Any]) -> bytes:
        """The file with that key changed, and with its comments where its layout allows."""
        import yaml

        from cairn.clone import yaml_lines

        old = self._own_path.read_bytes() if self._own_path.is_file() else b""
        source = text.as_text(old) or ""
        changed = yaml_lines.with_value(source, key, stored.get(key), lambda name: _normal(name) == key)
        data = text.encode_like(changed, old)
        with contextlib.suppress(CairnError):
            if dict(_parse(data, self._own_path)) == stored:
                return data
        if "#" in source:
            self._warn(f"{self._own_path} had to be written anew, without its comments")
        return yaml.safe_dump(stored, allow_unicode=True).encode()

    def tighten(self, data: bytes, origin: str) -> None:
        """Take what makes things more private from another version of the tracked file."""
        for key, given in _parse(data, origin):
            if key == "team_remote" and given is not None and not self._values[key]:
                self._take(key, _checked(key, given, origin), origin, tracked=True)
            elif key in ("private", "share_sessions") and given is not None:
                value = _checked(key, given, origin)
                if key == "private" or SETTINGS[key].is_more_private(value, than=self._values[key]):
                    self._take(key, value, origin, tracked=True)

    def _load(self, path: Path, tracked: bool = False, mending: bool = False) -> None:
        self.paths.append(path)
        for key, given in _read(path):
            setting = self.known.get(key)
            if setting is None:
                self._warn(f"{path}: there is no setting {key}; see `cairn config`")
            elif key == EXCLUDE and path != user_config_path():
                self._warn(f"{path}: ignored {key}, which only your own settings may have; {_HOW_TO_EXCLUDE}")
            elif tracked and not setting.tracked:
                self._warn(f"{path}: ignored {key}, which a tracked file may not set; use `cairn config {key} VALUE`")
            elif given is not None:
                try:
                    self._take(key, _checked(key, given, path), path, tracked)
                except CairnError:
                    if not mending:
                        raise

    def _take(self, key: str, value: Any, path: Path | str, tracked: bool) -> None:
        setting, current = self.known[key], self._values[key]
        if tracked and setting.choices and setting.is_more_private(current, than=value):
            self._warn(f"{path}: ignored {key}, because a tracked file may not make anything less private")
        elif setting.holds_many:
            # Lists add up, so that no file can take back another's private pattern.
            self._values[key] = list(dict.fromkeys([*current, *value]))
            self._sources[key] = f"{self._sources[key]}, {path}" if current else str(path)
        else:
            self._values[key] = value
            self._sources[key] = str(path)
            self._from_tracked_file.discard(key)
            if tracked:
                self._from_tracked_file.add(key)


def private_patterns_in(path: Path) -> list[str]:
    patterns = []
    for key, value in _read(path):
        if key == "private":
            patterns += _checked(key, value or [], path)
    return patterns


def excluded_folders() -> list[str]:
    given = dict(_read(user_config_path())).get(EXCLUDE)
    return list(_checked(EXCLUDE, given or [], user_config_path()))


def known_key(name: str, known: Mapping[str, Setting]) -> str:
    key = _normal(name)
    if key not in known:
        raise CairnError(f"there is no setting {name}", "`cairn config` lists them")
    return key


def _normal(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def _read(path: Path) -> Iterator[tuple[str, Any]]:
    try:
        names = os.listdir(path.parent)
    except (FileNotFoundError, NotADirectoryError):
        names = []
    # A file that is passed over in silence would take its `private` patterns with it.
    for name in names:
        if name != path.name and name.lower() in (path.name, path.with_suffix(".yml").name):
            raise CairnError(f"{path.with_name(name)} is not read under that name", f"rename it to {path.name}")
    if path.name not in names or not path.is_file():
        return iter(())
    with open(path, "rb") as file:
        return _parse(file.read(limits.CONFIG_BYTES + 1), path)


def check_size(size: int, origin: Path | str) -> None:
    if size > limits.CONFIG_BYTES:
        raise LimitError(f"{origin} is over the limit of 64 KiB for a settings file", "shorten it")


def _check_shape(source: str, path: Path | str) -> None:
    """Refuse what is costly to build, from the parser's events: nothing is expanded, and deep nesting ends it early."""
    import yaml

    size = 0  # in characters, with each alias written out
    anchored: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []  # each open list or mapping: its anchor, and the size before it
    for event in yaml.parse(source, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if event.anchor in (anchor for anchor, _ in unclosed):
                raise LimitError(f"{path} has an alias that holds itself", "write the value out")
            size += anchored.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > limits.CONFIG_VALUE_CHARACTERS:
                raise LimitError(f"{path} has a value over the limit of 3,000 characters", "shorten it")
            anchored[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = unclosed.pop()
            anchored[anchor] = size - size_before
        if len(unclosed) > limits.CONFIG_DEPTH:
            raise LimitError(f"{path} is nested past the limit of {limits.CONFIG_DEPTH} levels", "correct the file")
        if size > limits.CONFIG_BYTES:
            raise LimitError(f"{path} expands past the limit of 64 KiB for a settings file", "use fewer aliases")


def _check_patterns(patterns: list[str], origin: object) -> None:
    if len(patterns) > limits.PRIVATE_PATTERNS:
        raise LimitError(f"{origin} is over the limit of 1,000 private patterns", "cover several files with one `*`")
    if any(len(pattern) > limits.PRIVATE_PATTERN_CHARACTERS for pattern in patterns):
        raise LimitError(f"{origin} has a private pattern over the limit of 500 characters", "split it into a list")


def _parse(data: bytes, path: Path | str) -> Iterator[tuple[str, Any]]:
    """Each key with its value. A mapping under a name that is not a setting gives keys such as `memory_dir.claude`."""
    for name, value in _load_yaml(data, path).items():
        key = _normal(name)
        if isinstance(value, dict) and key not in SETTINGS:
            for inner_name, inner_value in value.items():
                yield f"{key}.{_normal(inner_name)}", inner_value
        else:
            yield key, value


def _load_yaml(data: bytes, path: Path | str) -> dict[Any, Any]:
    import yaml

    check_size(len(data), path)
    source = text.as_text(data)  # given bytes, PyYAML would take UTF-32 for UTF-16
    if source is None:
        raise CairnError(f"{path} is not UTF-8 text", "save it as UTF-8")
    try:
        _check_shape(source, path)
        root = yaml.compose(source, yaml.SafeLoader)
        loaded = yaml.safe_load(source)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise CairnError(f"{path} is not valid YAML{place} ({problem})", "correct the file") from None
    if loaded is None:
        return {}
    if not isinstance(loaded, dict):
        raise CairnError(f"{path} does not hold `key: value` lines", "correct the file")
    if root and len(root.value) > len(loaded):
        raise CairnError(f"{path} has a key twice, so one would be lost", "join them")
    return loaded


def _checked(key: str, value: Any, origin: object) -> Any:
    setting = SETTINGS.get(key, _DIRECTORY)
    word = str(value).strip().lower() if isinstance(value, str | int) else ""
    items = value if isinstance(value, list) else [value]
    match setting.type:
        case "number" if word.isdecimal() and len(word) <= _MOST_DIGITS and int(word) > 0:
            return int(word)
        case "switch" if word in _SWITCHES:
            return _SWITCHES[word]
        case "choice" if word in setting.choices:
            return word
        case "choice" if "off" in setting.choices and _SWITCHES.get(word) is False:
            return "off"  # which YAML reads as false
        case "command" if word == "none" or _SWITCHES.get(word) is False:
            return False  # so that one clone can switch off what the user's file has set
        case "command" if word.isprintable() and word and word not in _SWITCHES:
            return str(value).strip()
        case "text" if word.isprintable() and word and not isinstance(value, bool):
            return str(value).strip()
        case "list" if all(isinstance(item, str) for item in items):
            # One value may be a list with commas, or a name with one; holding back both is safe.
            parts = re.split(r"[,\n]", value) if isinstance(value, str) else []
            patterns = list(dict.fromkeys(filter(None, map(str.strip, [*items, *parts]))))
            _check_patterns(patterns, origin)
            return patterns
        case "folders" if all(isinstance(item, str) and item.strip() and "\0" not in item for item in items):
            return [os.path.normpath(Path.home() / os.path.expanduser(item)) for item in items]
    wanted = {
        "number": "a whole number above 0",
        "switch": "true or false",
        "choice": "one of " + ", ".join(setting.choices),
        "text": "text",
        "command": "an agent's name, a command on one line, or none",
        "list": "a list of patterns",
        "folders": "a list of folders",
    }[setting.type]
    raise CairnError(f"{origin} gives {key} a value that it cannot take", f"make it {wanted}")
