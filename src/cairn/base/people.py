"""Authors, which are written `Name <email>`."""


def name_of(author: str | None) -> str:
    return (author or "").partition(" <")[0]


def email_of(author: str | None) -> str:
    return (author or "").rpartition("<")[2].rstrip(">").strip().lower()


def is_someone_else(author: str | None, reader: str) -> bool:
    return bool(author) and email_of(author) != email_of(reader)
