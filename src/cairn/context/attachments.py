"""Screenshots that an event keeps beside it in the log's tree."""

from cairn.base import limits
from cairn.base.errors import DamagedError
from cairn.context.events import Event
from cairn.git.records import Entry, Files
from cairn.git.repo import Repo

FOLDER = "attachments"
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def media_type(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for signature, kind in _SIGNATURES.items() if data.startswith(signature)), None)


def read(repo: Repo, blob: str) -> bytes | None:
    """Only a picture: an event from elsewhere could name any object of this clone."""
    try:
        data = repo.objects.blob(blob) if repo.objects.size(blob) <= limits.ATTACHMENT_BYTES else b""
    except DamagedError:
        return None
    return data if media_type(data) else None


class Pictures:
    """Reads each blob once, however many events name it."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._is_picture: dict[str, bool] = {}

    def entries(self, event: Event) -> Files:
        if "attachments" not in event.data:
            return {}
        blobs = set(event.attachments.values())
        for blob in blobs:
            if blob not in self._is_picture:
                self._is_picture[blob] = read(self._repo, blob) is not None
        return {f"{FOLDER}/{event.id}/{blob}": Entry(blob) for blob in blobs if self._is_picture[blob]}
