"""Which memory files are personal, and how the rest look once their secrets are masked."""

import fnmatch
import hmac
import os
import re
from functools import cached_property
from typing import NamedTuple

from cairn import masking, patterns, text
from cairn.git.records import Entry
from cairn.memory import merge, notation
from cairn.project import Project
from cairn.statefile import replace_file

# A last line of defence: a file that says this near its top is personal however its frontmatter is damaged.
_SAYS_USER = patterns.lazy(r"^[ \t]*[\"']?type[\"']?[ \t]*[:=][ \t]*[\"']?user[\"']?[ \t]*(#.*)?$", re.IGNORECASE)


class Reading(NamedTuple):
    """What one blob is."""

    content: str | None
    problem: str | None  # why it cannot be judged
    about_user: bool
    names: frozenset[str]


class Privacy:
    """Today's rules, for the team or for the user's own remote."""

    def __init__(self, project: Project, personal: bool = False) -> None:
        self._project = project
        self._objects = project.repo.objects
        self.personal = personal
        self._patterns = [] if personal else [_normal(pattern) for pattern in project.config["private"]]
        self._readings: dict[str, Reading] = {}
        self._masked: dict[str, str] = {}
        self._spans: list[str] = []
        self._secrets: dict[str, str] = {}

    def reason_to_hold(self, path: str, entry: Entry) -> str | None:
        if self.matches_pattern(path):
            return "matches a `private` pattern"
        reading = self.read(entry)
        if reading.content is None:
            return "cannot be scanned for secrets"
        if self.personal:
            return None
        if reading.about_user and not self._project.config["share_user_memory"]:
            return "is of type user"
        return reading.problem

    def is_personal(self, path: str, entry: Entry) -> bool:
        return self.matches_pattern(path) or self.read(entry).about_user

    def resembles(self, one: Entry, other: Entry) -> bool:
        """Whether two files are mostly the same words, as after a rename with an edit."""
        ours, theirs = (set(self._body(entry).split()) for entry in (one, other))
        if min(len(ours), len(theirs)) < 4:
            return bool(ours) and ours == theirs
        return len(ours & theirs) >= 0.8 * min(len(ours), len(theirs)) and len(ours & theirs) >= 0.5 * max(
            len(ours), len(theirs)
        )

    def _body(self, entry: Entry) -> str:
        try:
            return notation.split(self.read(entry).content or "")[1]
        except notation.FrontmatterError:
            return self.read(entry).content or ""

    def withhold(self, entry: Entry) -> None:
        """Mask this file's private spans in other versions too, which were written before the spans were marked."""
        self._spans += [] if self.personal else masking.private_texts(self.read(entry).content or "")

    def matches_pattern(self, path: str) -> bool:
        """As in `.gitignore`, a pattern matches a file or a folder at any depth; here, in any letter case."""
        parts = _normal(merge.original_of(path)).split("/")
        runs = ["/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end)]
        return any(fnmatch.fnmatchcase(run, pattern) for pattern in self._patterns for run in runs)

    def read(self, entry: Entry) -> Reading:
        if entry.oid not in self._readings:
            self._readings[entry.oid] = _judge(text.as_text(self._objects.blob(entry.oid)))
        return self._readings[entry.oid]

    def masked_as_of_today(self, entry: Entry) -> Entry:
        """For a version that is no longer the file's latest."""
        content = self.read(masked := self.masked(entry)).content or ""
        for span in self._spans:
            content = content.replace(span, self._private_mask(span))
        return self.rewritten(masked, content)

    def masked(self, entry: Entry) -> Entry:
        if entry.oid not in self._masked:
            content = self.read(entry).content or ""
            self._masked[entry.oid] = self.rewritten(entry, self.mask(content)).oid
        return Entry(self._masked[entry.oid], entry.mode)

    def mask(self, content: str) -> str:
        """Each mask carries a tag by which this clone, and no other, can put the text back."""
        spans = content if self.personal else masking.replace_private(content, self._private_mask)
        return masking.mask(spans, self._tag)

    def unmask(self, content: str) -> str:
        """Put back what was masked in the texts that this object has seen."""
        for _ in range(2):  # a private span's mask can sit inside a secret's
            content = masking.MASK.sub(lambda mask: self._secrets.get(mask[0][:-1].split(":")[-1], mask[0]), content)
        return content

    def rewritten(self, entry: Entry, content: str) -> Entry:
        """The entry with other text, in its own encoding."""
        if content == self.read(entry).content:
            return entry
        return Entry(self._objects.write_blob(text.encode_like(content, self._objects.blob(entry.oid))), entry.mode)

    def _private_mask(self, span: str) -> str:
        return f"[masked:private:{self._tag(span)}]"

    def _tag(self, secret: str) -> str:
        tag = hmac.digest(self._key, secret.encode(), "sha256").hex()[:12]
        self._secrets[tag] = secret
        return tag

    @cached_property
    def _key(self) -> bytes:
        path = self._project.repo.state_dir / "mask-key"
        if not path.exists():
            if not self._project.writable:
                return os.urandom(32)
            with self._project.locked():
                if not path.exists():
                    replace_file(path, os.urandom(32).hex().encode(), 0o600)
        return path.read_bytes()


def _normal(pattern: str) -> str:
    import unicodedata

    plain = unicodedata.normalize("NFC", pattern).casefold().replace("\\", "/")
    return plain.removeprefix("./").strip("/").replace("**/", "")


def _judge(content: str | None) -> Reading:
    if content is None:
        return Reading(None, None, False, frozenset())
    says_user = any(_SAYS_USER.match(line.strip("\r\n\ufeff")) for line in notation.lines(content[:2000])[:15])
    try:
        declared = notation.declared(content)
    except notation.FrontmatterError as error:
        return Reading(content, f"has broken frontmatter ({error})", says_user, frozenset())
    return Reading(content, None, "user" in declared["type"] or says_user, frozenset(declared["name"]))
