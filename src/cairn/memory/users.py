"""Which clones use a memory directory: a later one inherits the rules, and another project's needs consent."""

from cairn.clone import config
from cairn.clone.project import Project
from cairn.git import history, transport
from cairn.memory.record import Record, User


def register(project: Project, record: Record, clone_copy: Record | None) -> None:
    """The clone's own entry is kept last, which is how its copy of the record tells it from the others."""
    if clone_copy is None:
        for user in record.users:
            for pattern in user.patterns:
                adopt_pattern(project, pattern, "an earlier clone")
    before = clone_copy.users[-1] if clone_copy and clone_copy.users else None
    me = _describe(project, before)

    def is_superseded(user: User) -> bool:
        if before and (user.root, user.remote) == (before.root, before.remote):
            return True
        return user.root == me.root and _is_same_project(project, me, user)

    others = [user for user in record.users if not is_superseded(user)]
    record.users = [*others, me]


def adopt_pattern(project: Project, pattern: str, source: str) -> None:
    if pattern not in project.config["private"]:
        project.config.set("private", pattern)
        project.warn(f"added the private pattern {pattern} from {source}")


def of_other_projects(project: Project, record: Record) -> list[User]:
    me = _describe(project, None)
    return [user for user in record.users if not _is_same_project(project, me, user)]


def team_place(project: Project) -> str | None:
    """Where the project's team is, however its address is spelled."""
    repo = project.repo
    names = [project.config["remote"], "origin", *history.remote_names(repo)]
    urls = [*(repo.setting(f"remote.{name}.url") for name in names), project.config["remote"]]
    return next((transport.place_of(repo, url) for url in urls if url), None)


def _describe(project: Project, before: User | None) -> User:
    repo = project.repo
    patterns = config.private_patterns_in(repo.state_dir / "config.yaml")
    root = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir
    commit = before.commit if before and before.commit else repo.head()
    return User(str(root), team_place(project), commit, patterns)


def _is_same_project(project: Project, me: User, other: User) -> bool:
    """Shared history is not enough: a private fork has its public origin's."""
    if me.remote and other.remote:
        return me.remote == other.remote
    return me.root == other.root and (other.commit is None or bool(history.lookup(project.repo, [other.commit])))
