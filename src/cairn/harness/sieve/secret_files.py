"""Which files, and which of the secrets that `masking` finds, are sure enough to keep work from being committed.

Masking too much costs little, while holding back a test's made-up password blocks honest work.
"""

import os
from collections.abc import Iterator

from cairn.base import masking, patterns

_SECRET_NAME = patterns.lazy(
    r"\.env(?:\..+)?|id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?|[._]netrc|\.pgpass|\.git-credentials"
    r"|.+\.(?:p12|pfx|jks|keystore|tfstate|env)"
    r"|\.?(?:secrets?|credentials|passwords?)\.(?:ya?ml|json|toml|ini|cfg|conf|txt|properties)"
)
_MEANT_FOR_COMMITS = patterns.lazy(
    r"\.env.*\.(?:example|sample|template|tmpl|tpl|dist|defaults?|schema|test|testing|ci)(?!.*\.local$)(?:\..+)?"
    r"|\.env.*\.(?:[cm]?[jt]s|md)|debug\.keystore|(?:.*[._-])?(?:example|sample|template|defaults?|test|ci)\.env"
)
_LOGIN_FILES = (".npmrc", ".yarnrc.yml", ".pypirc", ".envrc", "credentials")
# Found by the words around them, or as common in tests and public settings as anywhere.
_UNSURE_KINDS = ("credential", "password", "jwt")
_TOKEN_SHAPED = patterns.lazy(r"(?a)(?<![\w-])(?=[a-z_-]*+(?:\d|[A-Z][\w-]*?(?:\d|[A-Z]{2})))[\w-]{20}|://[^\s/]*@")
_MADE_UP = patterns.lazy(r"(?i)example|sample|dummy|fake|placeholder|redacted|your|_test_|xxxx|0{8}")
_MADE_UP_PASSWORD = patterns.lazy(r"(?i)pass|pwd|secret|test|change|hunter2|123|[${}<>*]")
_URL_USER = patterns.lazy(r"://[^\s/@]*\Z")
_PUBLIC_HOST = patterns.lazy(r"(?i)@(?![\w.-]*(?:example|localhost|\.test\b|\.invalid\b)|127\.|0\.0\.)[\w-]+\.\w")
_KEY_MATERIAL = patterns.lazy(r"[A-Za-z0-9+/]{40}")
_BASE64 = patterns.lazy(r"[A-Za-z0-9+/]{40}\Z")
_FEWEST_DISTINCT = 10
_SHORTEST_PASSWORD = 8
_CONTEXT = 200


def is_secret_by_name(path: str) -> bool:
    name = os.path.basename(path).lower()
    return bool(_SECRET_NAME.fullmatch(name) and not _MEANT_FOR_COMMITS.fullmatch(name))


def secrets_in(path: str, content: str) -> set[str]:
    if os.path.basename(path).lower() in _LOGIN_FILES:
        found = {content[start:end] for start, end, _ in masking.find(content)}
        return {secret for secret in found if "${" not in secret and not _MADE_UP.search(secret)}
    if "PRIVATE KEY" not in content and "Private-Lines" not in content:
        # Any other secret is within one line. Most code has no such line, and is spared the slow search.
        content = "\n".join(filter(_TOKEN_SHAPED.search, content.split("\n")))
    return {sure for secret in masking.find(content) for sure in _sure_parts(content, secret)}


def _sure_parts(content: str, secret: masking.Secret) -> Iterator[str]:
    value = content[secret.start : secret.end]
    before = content[max(0, secret.start - _CONTEXT) : secret.start]
    if secret.kind not in _UNSURE_KINDS:
        if _is_real(secret.kind, value, before):
            yield value
    elif _URL_USER.search(before) and _PUBLIC_HOST.match(content, secret.end) and _is_real_password(value):
        yield value
    else:
        # A provider's token takes the kind of the assignment or header that it stands in.
        for start, end, kind in masking.find(value):
            if kind not in _UNSURE_KINDS and _is_real(kind, value[start:end], value[:start]):
                yield value[start:end]


def _is_real(kind: str, value: str, before: str) -> bool:
    if kind == "private-key":
        return bool(_KEY_MATERIAL.search(value))
    is_chance_in_encoded_data = _BASE64.search(before)
    is_random = len(set(value)) >= _FEWEST_DISTINCT and not _MADE_UP.search(value)
    return is_random and not is_chance_in_encoded_data and "${" not in value


def _is_real_password(value: str) -> bool:
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_made_up = _MADE_UP.search(value) or _MADE_UP_PASSWORD.search(value)
    return len(value) >= _SHORTEST_PASSWORD and is_mixed and not is_made_up
