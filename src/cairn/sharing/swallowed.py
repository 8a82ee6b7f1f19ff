"""Version 0.1 takes a mention of `<private>` for a tag, and its next push masks the rest of a file that it only pulled.

So the text is put back from the file's earlier versions on the remote. The mask may also hide an edit of theirs, so it
is replaced there only with consent.
"""

import re

from cairn.base import patterns, private_spans
from cairn.git import provenance
from cairn.git.records import Entry, Files
from cairn.memory.masks import Masks
from cairn.memory.store import Memory

_FIRST_RELEASE_SPAN = patterns.lazy(r"(?is)<private(?:\s[^<>]*)?>.*?(?:</private\s*>|\Z)")
_PRIVATE_MASK = patterns.lazy(r"\[masked:private:[0-9a-f]+\]")
_VERSIONS_TRIED = 20
_CHARACTERS_COMPARED = 200


def put_back(memory: Memory, masks: Masks, tip: str, files: Files, ours: Files) -> Files:
    """`files` are from the history under `tip`. Those that equal ours are not looked at."""
    readings = memory.keeper.readings
    mended = dict(files)
    for path, entry in files.items():
        if entry == ours.get(path):
            continue
        content = readings.of(entry.oid).content or ""
        if not _PRIVATE_MASK.search(content):
            continue
        for earlier in _before_first_release_wrote(memory, tip, path, entry):
            whole = _with_text_of(content, readings.of(earlier).content or "")
            if whole != content:
                mended[path] = masks.rewritten(entry, whole)
                break
    return mended


def _before_first_release_wrote(memory: Memory, tip: str, path: str, entry: Entry) -> list[str]:
    """The file's versions before this one, if it was version 0.1 that wrote this one."""
    changes = provenance.trees_changing(memory.repo, tip, path, _VERSIONS_TRIED)
    blobs = [memory.repo.objects.find(tree, path) for tree, _ in changes]
    for number, (_, is_backdated) in enumerate(changes):
        if blobs[number] == entry.oid and not is_backdated:  # later versions backdate their commits
            return [blob for blob in blobs[number + 1 :] if blob]
    return []


def _with_text_of(content: str, earlier: str) -> str:
    """A mask stands for a mention where the same text comes before both on their line."""
    if private_spans.find(earlier):
        return content
    spans = {_line_before(earlier, span.start()): span[0] for span in _FIRST_RELEASE_SPAN.finditer(earlier)}

    def text_for(mask: re.Match[str]) -> str:
        is_older = mask[0] in earlier  # the mask of a real span
        return mask[0] if is_older else spans.get(_line_before(content, mask.start()), mask[0])

    return _PRIVATE_MASK.sub(text_for, content)


def _line_before(content: str, position: int) -> str:
    _, _, line = content[max(0, position - _CHARACTERS_COMPARED) : position].rpartition("\n")
    return line
