"""Whom a task or a message is for."""

from cairn.base import text
from cairn.base.errors import CairnError, NotFoundError
from cairn.base.people import email_of, name_of
from cairn.context import payloads
from cairn.context.events import Event
from cairn.git import authors
from cairn.workspace import Workspace

_MOST_LISTED = 20


def addressed(workspace: Workspace, note: Event, who: str | None) -> Event:
    """With nobody named, it is for anyone."""
    to = address(workspace, who) if who and who.strip() else None
    if note.kind == "message":
        return note._replace(key=to)
    if note.private and to not in (None, email_of(workspace.repo.author)):
        raise CairnError(f"{to} would never see a private task", "write it without --private")
    return note.without("to").with_payload(payloads.Assignment(to))


def address(workspace: Workspace, who: str) -> str:
    given = text.well_formed(who).strip()
    local_part, _, domain = email_of(given).partition("@")
    if local_part and domain:
        return email_of(given)
    wanted = _plain(given.removeprefix("@"))
    if wanted == "me":
        return email_of(workspace.repo.author)
    known = _people(workspace)
    matching = [email for email, names in known.items() if wanted in names]
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise CairnError(f"{given} could be several people", f"give one of {_listed(matching)}")
    raise NotFoundError(f"nobody here is called {given}", f"give a full address, such as {_listed(list(known))}")


def _people(workspace: Workspace) -> dict[str, set[str]]:
    """Each person's names, by the address that they last wrote under: that is the one that their clone answers to."""
    repo = workspace.repo
    seen = list(dict.fromkeys([repo.author, *workspace.log.authors(), *authors.of_code(repo)]))
    seen = [author for author in seen if "@" in email_of(author)]
    proper = authors.by_mailmap(repo, seen)
    in_use: dict[str, str] = {}
    people: dict[str, set[str]] = {}
    for author in seen:
        email = in_use.setdefault(email_of(proper[author]), email_of(author))
        people.setdefault(email, set()).update(_names(author), _names(proper[author]))
    return people


def _names(author: str) -> set[str]:
    name = _plain(name_of(author))
    return {name, name.partition(" ")[0], _plain(email_of(author).partition("@")[0])}


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _listed(emails: list[str]) -> str:
    return text.one_line(text.first_few(emails, _MOST_LISTED))
