"""Which parts this clone has published to which repository. A remote's name can come to mean another."""

from cairn.clone.exchanges import RemoteState
from cairn.clone.project import Project
from cairn.git import transport
from cairn.sharing.remote import Remote


def is_new(project: Project, remote: Remote, only: str | None) -> bool:
    state = remote.state(project).read()
    if state.announced and not state.published and state.pushed_at:
        return False  # by version 0.1, which did not note where
    return not _parts_at(project, remote, only) <= set(state.published)


def note_published(project: Project, remote: Remote, only: str | None) -> None:
    state = remote.state(project)
    state.note(RemoteState(published=sorted({*state.read().published, *_parts_at(project, remote, only)})))


def _parts_at(project: Project, remote: Remote, only: str | None) -> set[str]:
    places = [transport.place_of(project.repo, url) for url in transport.urls(project.repo, remote.address).push]
    return {f"{part} {place}" for part in ([only] if only else ["context", "memory"]) for place in places}
