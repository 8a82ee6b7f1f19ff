"""What automatic sync has been asked to do, and how it last went."""

from pathlib import Path
from typing import Literal, NamedTuple

from cairn.base import clock, masking, text
from cairn.base.errors import CairnError
from cairn.base.statefile import StateFile
from cairn.clone import exchanges
from cairn.clone.project import Project
from cairn.git import history

START, TURN, END, CODE_PUSH = "start", "turn", "end", "code-push"  # the occasions for it

# After a failure, the pause doubles. A session's start gets a few tries first, since it may be in another place.
_FIRST_PAUSE = 30 * clock.SECOND
_LONGEST_PAUSE = 30 * clock.MINUTE
_FREE_TRIES_AT_A_START = 3
_CAUSE_CHARACTERS = 300


class Errand(NamedTuple):
    verb: Literal["pull", "push"]
    personal: bool

    @property
    def name(self) -> str:
        """As the command is typed."""
        return f"{self.verb} --personal" if self.personal else self.verb


ALL = (Errand("pull", False), Errand("pull", True), Errand("push", False), Errand("push", True))


class Failure(NamedTuple):
    times: int = 0  # in a row
    at: int = 0
    cause: str = ""
    hint: str = ""

    def explained(self, errand: Errand) -> str:
        return f"the automatic `cairn {errand.name}` failed {clock.age(self.at)}: {self.cause}"

    def rests(self, free_tries: int = 0) -> bool:
        """Whether it is too soon for another try."""
        if self.times <= free_tries:
            return False
        pause = min(_FIRST_PAUSE * 2 ** min(self.times - free_tries - 1, 10), _LONGEST_PAUSE)
        return 0 <= clock.now() - self.at < pause


def allowed(project: Project) -> list[Errand]:
    """By this process's settings."""
    mode = project.config["sync"]
    if mode == "off" or not project.writable or project.silence.applies():
        return []
    has_personal = bool(project.config["personal_remote"])
    has_team = any((project.config["team_remote"], project.config["remote"], history.remote_names(project.repo)))
    # Where sync was chosen for a clone with no remote at all, the team's is tried, so that its failure says so.
    tries_team = has_team or not (has_personal or project.config.is_from_users_file("sync"))
    wanted = [errand for errand in ALL if (has_personal if errand.personal else tries_team)]
    pushes = {True: mode == "auto", False: pushes_to_team(project)}
    return [errand for errand in wanted if errand.verb == "pull" or pushes[errand.personal]]


def pushes_to_team(project: Project) -> bool:
    """The user's own setting also meets clones of strangers' projects, so it waits for a first push by hand."""
    if project.config["sync"] != "auto":
        return False
    return not project.config.is_from_users_file("sync") or exchanges.has_published(project.repo)


def ask(project: Project, occasion: str) -> bool:
    """Leave word of what the occasion calls for. Returns whether that is anything."""
    due = [errand for errand in allowed(project) if _is_due(project, errand, occasion)]
    for errand in due:
        _request(project, errand).parent.mkdir(parents=True, exist_ok=True)
        _request(project, errand).touch()
    return bool(due)


def _is_due(project: Project, errand: Errand, occasion: str) -> bool:
    failure = failures(project).get(errand, Failure())
    if occasion == START:
        is_owed = errand.verb == "pull" or _unfinished(project, errand).exists()
        of_pull = failures(project).get(errand._replace(verb="pull"), Failure())  # with which a push begins
        return is_owed and not any(each.rests(_FREE_TRIES_AT_A_START) for each in (failure, of_pull))
    if errand.verb == "pull":
        return False
    if occasion == TURN:
        since = clock.now() - exchanges.last_push(project.repo, errand.personal)
        is_recent = 0 <= since < project.config["sync_minutes"] * clock.MINUTE
        return not failure.rests() and (not is_recent or _unfinished(project, errand).exists())
    return True  # a session's end may be the last chance, and a push of code shows that the network is there


def waiting(project: Project) -> list[Errand]:
    return [errand for errand in allowed(project) if _request(project, errand).exists()]


def is_fetching(project: Project) -> bool:
    return any(errand.verb == "pull" for errand in waiting(project))


def tick_off(project: Project, errand: Errand) -> None:
    _request(project, errand).unlink(missing_ok=True)


def leave_unfinished(project: Project, errand: Errand) -> None:
    """A push that fails, is killed or leaves out a turn under way is repeated at the next start or turn's end."""
    _unfinished(project, errand).touch()
    tick_off(project, errand)


def note_finished(project: Project, errand: Errand) -> None:
    _unfinished(project, errand).unlink(missing_ok=True)


def failures(project: Project) -> dict[Errand, Failure]:
    """Of those that this process's settings allow, since the others are not tried again."""
    stored = _failures(project).read()
    return {errand: stored[errand.name] for errand in allowed(project) if errand.name in stored} if stored else {}


def note_failure(project: Project, errand: Errand, error: CairnError) -> None:
    times = _failures(project).read().get(errand.name, Failure()).times + 1
    cause = text.clip(text.one_line(masking.mask(error.cause)), _CAUSE_CHARACTERS)
    _failures(project).set(errand.name, Failure(times, clock.now(), cause, error.hint))


def note_success(project: Project, errand: Errand) -> None:
    """By hand too. A push begins with a pull."""
    mended = (errand.name, errand._replace(verb="pull").name)
    file = _failures(project)
    file.save({name: failure for name, failure in file.read().items() if name not in mended})


def _request(project: Project, errand: Errand) -> Path:
    return project.repo.state_dir / "errands" / errand.name.replace(" -", "")


def _unfinished(project: Project, errand: Errand) -> Path:
    return _request(project, errand).with_suffix(".unfinished")


def _failures(project: Project) -> StateFile[dict[str, Failure]]:
    return project.state("sync-failures", dict[str, Failure])
