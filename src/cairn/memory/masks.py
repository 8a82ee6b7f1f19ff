"""Memory files with their secrets and private spans masked, and the way back."""

import hmac
import os
import re
from collections.abc import Callable
from functools import cached_property

from cairn.base import masking, private_spans, text
from cairn.git.records import Entry
from cairn.git.repo import Repo
from cairn.memory.readings import Readings

_TAG_DIGITS = 12


class Masks:
    """Each mask carries a tag by which the holder of the key, and nobody else, can put the text back."""

    def __init__(self, repo: Repo, readings: Readings, key: Callable[[], bytes], personal: bool) -> None:
        self._repo = repo
        self._readings = readings
        self._load_key = key
        self._personal = personal  # the user's own remote gets private spans as they are
        self._masked: dict[str, str] = {}
        self._secrets: dict[str, str] = {}

    def mask(self, content: str) -> str:
        if not self._personal:
            content = private_spans.replace(content, self._private_mask)
        return masking.mask(content, self._tag)

    def unmask(self, content: str) -> str:
        """Put back what was masked in the texts that this object has seen."""
        for _ in range(2):  # a private span's mask can sit inside a secret's
            content = masking.MASK.sub(self._secret_behind, content)
        return content

    def _secret_behind(self, mask: re.Match[str]) -> str:
        _, _, tag = mask[0].removesuffix("]").rpartition(":")
        return self._secrets.get(tag, mask[0])

    def masked(self, entry: Entry) -> Entry:
        if entry.oid not in self._masked:
            content = self._readings.of(entry.oid).content
            self._masked[entry.oid] = entry.oid if content is None else self.rewritten(entry, self.mask(content)).oid
        return Entry(self._masked[entry.oid], entry.mode)

    def without(self, entry: Entry, private_lines: list[str]) -> Entry:
        """An earlier version, with what has been marked as private since."""
        content = self._readings.of(entry.oid).content or ""
        if not self._personal:
            for line in private_lines:
                content = content.replace(line, self._private_mask(line))
        return self.rewritten(entry, content)

    def rewritten(self, entry: Entry, content: str) -> Entry:
        """The entry with other text, in its own encoding."""
        if content == self._readings.of(entry.oid).content:
            return entry
        objects = self._repo.objects
        return Entry(objects.write_blob(text.encode_like(content, objects.blob(entry.oid))), entry.mode)

    @cached_property
    def _key(self) -> bytes:
        return self._load_key()

    def _private_mask(self, span: str) -> str:
        return f"[masked:private:{self._tag(span)}]"

    def _tag(self, secret: str) -> str:
        tag = hmac.digest(self._key, secret.encode(), "sha256").hex()[:_TAG_DIGITS]
        self._secrets[tag] = secret
        return tag


def new_key() -> str:
    return os.urandom(32).hex()


def is_masked_form(published: str, exact: str) -> bool:
    """Whether masking the exact text, by whatever key and rules, could have given the published one."""
    first, *rest = masking.MASK.split(published)
    if not rest or not exact.startswith(first):
        return False
    *middle, last = rest
    position = len(first)
    for piece in middle:
        position = exact.find(piece, position + 1)  # a mask stands for at least one character
        if position < 0:
            return False
        position += len(piece)
    return exact[position + 1 :].endswith(last)
