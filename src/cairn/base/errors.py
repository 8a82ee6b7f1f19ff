"""The error family. Each error has a cause and a next step, and each door handles it in one place."""

import errno


class CairnError(Exception):
    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(f"{cause}; {hint}")
        self.cause = cause
        self.hint = hint

    def __reduce__(self) -> tuple[object, ...]:
        """Subclasses take other arguments, so a copy is made without calling one."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class UsageError(CairnError):
    """An argument that can never be right. The command line exits 2 for it."""


class OnWindowsError(CairnError):
    def __init__(self) -> None:
        super().__init__(
            "cairn does not run on Windows itself",
            "install and run it in WSL (https://learn.microsoft.com/windows/wsl/install)",
        )


class NotARepositoryError(CairnError):
    pass


class NotFoundError(CairnError):
    pass


class LimitError(CairnError):
    pass


class DamagedError(CairnError):
    """Stored or fetched data that does not follow the format."""


class LocalDamageError(DamagedError):
    """This clone has lost an object or a ref of its own. No remote is to blame."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "run `cairn doctor --fix`")


class BusyError(CairnError):
    """Another process holds what this one needs."""


class GitError(CairnError):
    pass


class ConsentError(CairnError):
    """The operation may go ahead once a person has seen `details` and agreed."""

    def __init__(
        self, cause: str, details: tuple[str, ...] = (), hint: str = "add --yes to go ahead", question: str = ""
    ) -> None:
        super().__init__(cause, hint)
        self.details = details
        self.question = question or f"{cause[0].upper()}{cause[1:]}. Go ahead?"


class DeclinedError(CairnError):
    def __init__(self, outcome: str = "nothing was changed") -> None:
        super().__init__("you declined", outcome)


def describe(error: CairnError | OSError) -> CairnError:
    """Word an operating system's refusal as one of ours."""
    if isinstance(error, CairnError):
        return error
    place = f"{error.filename}: " if error.filename else ""
    hints = {
        errno.EACCES: "check its permissions",
        errno.EPERM: "check its permissions",
        errno.ENOSPC: "free some disk space",
        errno.EROFS: "run this where the file system can be written",
    }
    return CairnError(f"{place}{error.strerror or error}", hints.get(error.errno or 0, "check the path"))
