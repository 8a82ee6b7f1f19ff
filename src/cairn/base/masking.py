"""Find secrets in text, offline.

detect-secrets supplies the patterns of the providers that it knows; the rest are here. It takes a third of a second
to import, so it is loaded only for text that holds something shaped like a token.
"""

import bisect
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from cairn.base import patterns, private_spans


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


MASK = patterns.lazy(r"\[masked:[a-z-]+(?::[0-9a-f]+)?\]")

_LONG_WORD = patterns.lazy(r"[A-Za-z0-9_+/-]{20}")
# Each pattern runs only where one of its marks appears, since most text has none.
_LIBRARY = {
    "aws.AWSKeyDetector": ("aws-key", ("akia", "asia", "abia", "acca", "a3t", "aws")),
    "github_token.GitHubTokenDetector": ("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_")),
    "slack.SlackDetector": ("slack-token", ("xox", "hooks.slack.com")),
    "stripe.StripeDetector": ("stripe-key", ("k_live_",)),
    "npm.NpmDetector": ("npm-token", ("npm_", "_authtoken")),
    "sendgrid.SendGridDetector": ("sendgrid-key", ("sg.",)),
    "square_oauth.SquareOAuthDetector": ("square-secret", ("sq0csp-",)),
}
_SHORTEST = 9
_LONGEST_SHORT = 399
_LONGEST_CACHED = 12_000
_SHORTEST_LIBRARY_GROUP = 20
_LONGEST_TOKEN_TAIL = 500
_LONGEST_NAME_PREFIX = 40
# `_ASSIGNMENT` stops at 300 characters, so a bare value that is longer than this may go on.
_LONGEST_WHOLE_VALUE = 290
_START = r"(?<![A-Za-z0-9])"
# A kind, its marks and its pattern. The secret is the pattern's named group, or else its whole match.
_OWN: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("anthropic-key", ("sk-ant-",), r"sk-ant-[\w-]{20,}"),
    ("openai-key", ("sk-",), _START + r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("github-token", ("github_pat_",), r"github_pat_\w{22,}"),
    ("gitlab-token", ("gl",), _START + r"gl(?:pat|dt|rt|ptt|cbt|oas|ft|soat|agent)-[\w-]{20,}(?:\.[\w-]+)*"),
    ("slack-token", ("xapp-", "xox"), r"x(?:app|ox[a-z])-\d[\w-]{10,}"),
    ("stripe-key", ("k_test_", "whsec_"), _START + r"(?:[rs]k_test|whsec)_[A-Za-z0-9]{20,}"),
    ("google-key", ("aiza", "ya29.", "gocspx-"), r"AIza[\w-]{35,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"),
    ("pypi-token", ("pypi-",), r"pypi-AgE[\w-]{20,}"),
    ("huggingface-token", ("hf_",), _START + r"hf_[A-Za-z0-9]{34,}"),
    ("jwt", ("eyj",), r"(?<![\w-])eyJ[\w=-]{8,}\.[\w=-]{3,}\.[\w=+/-]*"),
    (
        "private-key",
        ("private key",),
        r"-{1,10} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{1,10}"
        r"(?:(?:(?!BEGIN )[\s\S]){16,16000}?-{1,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{1,10}"
        r"|(?:(?:\s|\\[rn])+(?:[A-Za-z0-9+/=]{16,}|(?:Proc-Type|DEK-Info): \S+))+)",
    ),
    ("private-key", ("private-lines",), r"Private-Lines: \d+(?P<secret>(?:\s+[A-Za-z0-9+/=]{16,})+)"),
    ("password", ("://",), r"://[^\s:/?#@\"'<>]{0,100}:(?!\d{1,5}[/?#])(?P<value>[^\s\"'<>]{1,200})@(?=[\w.-]+)"),
    ("credential", ("://",), r"://(?P<value>(?=[\w-]*\d)[\w-]{20,200})@"),
    ("password", ("sshpass ", " login "), r"(?:sshpass|docker login[^\n]{0,100}?) -p ?[\"']?(?P<value>[^\s\"']{4,})"),
    ("credential", ("</",), r"<(?i:password|passwd|secret|token|api_?key)>(?P<value>[^<\s]{4,300})</"),
    ("credential", ("_key",), r"[A-Z]_KEY[\"']?\s?[:=]\s?[\"']?(?P<value>(?=[\w+/=-]{0,99}\d)[\w+/=-]{20,})"),
    (
        "credential",
        ("authorization",),
        r"(?i:authorization)[\"']?\s*[:=]\s*[\"']?(?i:bearer|basic|token|digest|apikey) +(?P<value>[\w.~+/=-]{6,})",
    ),
    ("credential", ("bearer ",), r"(?i:bearer) +(?P<value>(?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{20,})"),
    ("credential", ("cookie:",), r"(?i:cookie): *(?P<value>[\w.-]+=[^\s\"']{8,}(?:; ?[\w.-]+=[^\s\"';]*)*)"),
    ("password", ("curl ",), r"curl [^\n]{0,200}?(?:-u|--user)[ =]?[\"']?[^\s:\"']+:(?P<value>[^\s\"']+)"),
    ("password", ("mysql",), r"mysql\w* (?:[^\n]{0,200}? )?-p[\"']?(?P<value>[^\s\"']{4,})"),
)
_SECRET_NAMES = ("pass", "pwd", "secret", "token", "key", "credential")
_MARKS = {
    *_SECRET_NAMES,
    *(mark for _, marks, _ in _OWN for mark in marks),
    *(mark for _, marks in _LIBRARY.values() for mark in marks),
}
_ASSIGNMENT = patterns.lazy(
    r"(?P<name>pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|account|signing|encryption|master)[_ -]?key)"
    r"(?:_(?!(?:file|path|url|uri|name|id|type|length|count|limit|field|hash|dir|env)\b)[a-z0-9]{1,12})?"
    r"(?P<joint>[\"'`*]{0,2}[ \t]*(?::=|=>|=(?!=)|:(?!:))[ \t*]*| +is +| +)"
    r"(?:(?P<quote>[\"'`])(?P<quoted>[^\n]{4,300}?)(?P=quote)|(?P<bare>[^\s\"'`]{4,300}))",
    re.IGNORECASE,
)
_REST_OF_WORD = patterns.lazy(r"[^\s\"'`]*")
_PLACEHOLDER = patterns.lazy(
    r"\$[{(]|\$[A-Za-z_]+$|\$[A-Z_0-9]+$|[<{\[]|%[s(]|%\w+%$|(.)\1+$|.*\.\.\.|.*…|your[_ -]"
    r"|(?i:none|null|nil|true|false|undefined|string|redacted|required|optional|pass(word)?|secret|token)$"
)
# What grep, sed or awk looks for after a credential's name, as in `DB_PASSWORD=\K.*`.
_SEARCH_PATTERN = patterns.lazy(
    r"(?=.{0,12}?(?:\\[KSsdw]|\.[*+]|\][*+{]))"
    r"(?:\\[KSsdwb()+.]|\(\?(?:P?<\w+>|[:=!])|\[\^?[^\]]*+\]?|\{[\d,]+\}?|[.()*+?$|\]\\])++(?:/.*)?$"
)
_IDENTIFIER = patterns.lazy(r"[&*!-]*[A-Za-z_][A-Za-z_]*\d{0,2}(?:(?:\.|->|::|-|/)[A-Za-z_]+\d{0,2})*")
_CALL_OR_PATH = patterns.lazy(r"[&*]?[A-Za-z_][\w.:]*[(\[{<]|[~.]{0,2}/[\w.-]+/|https?://")


def mask(text: str, tag: Callable[[str], str] | None = None) -> str:
    """Replace each secret with `[masked:KIND]`, or with `[masked:KIND:TAG]`."""
    if len(text) < _SHORTEST:
        return text
    pieces = []
    position = 0
    for start, end, kind in find(text):
        label = f"{kind}:{tag(text[start:end])}" if tag else kind
        pieces += [text[position:start], f"[masked:{label}]"]
        position = end
    return "".join(pieces) + text[position:]


def clean(text: str) -> str:
    """Text as it may be written to the log."""
    if len(text) <= _LONGEST_SHORT:
        return _clean_short(text)
    return _clean_long(text) if len(text) <= _LONGEST_CACHED else _clean(text)


def _clean(text: str) -> str:
    return mask(private_spans.cut(text))


# The log cleans all that it is given. With these, text that was clean when it was captured is not searched again.
_clean_short = lru_cache(maxsize=8192)(_clean)
_clean_long = lru_cache(maxsize=1024)(_clean)


def find(text: str) -> list[Secret]:
    """The secrets in the text, in order, with overlapping ones joined."""
    candidates = sorted(_candidates(text), key=lambda secret: secret.start)
    if not candidates:
        return []
    mask_borders = [position for match in MASK.finditer(text) for position in match.span()]
    secrets: list[Secret] = []
    for secret in candidates:
        is_inside_a_mask = bisect.bisect(mask_borders, secret.start) % 2 == 1
        if is_inside_a_mask:
            continue
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def _candidates(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    present = {mark for mark in _MARKS if mark in lowered}
    if not present:
        return
    for kind, marks, source in _OWN:
        if not present.isdisjoint(marks):
            for match in re.finditer(source, text, re.ASCII):
                if match.lastgroup != "value" or not _PLACEHOLDER.match(match["value"]):
                    yield Secret(*match.span(match.lastgroup or 0), kind)
    if _LONG_WORD.search(text):
        for name, (kind, marks) in _LIBRARY.items():
            if not present.isdisjoint(marks):
                yield from (Secret(*span, kind) for span in _library_spans(name, text))
    if not present.isdisjoint(_SECRET_NAMES):
        yield from _assigned(text)


def _library_spans(name: str, text: str) -> Iterator[tuple[int, int]]:
    for pattern in _library_patterns(name):
        for match in pattern.finditer(text):
            # Some patterns match the words around the secret, which is then their one long group.
            has_long_group = match.lastindex and len(match[1] or "") >= _SHORTEST_LIBRARY_GROUP
            start, end = match.span(1) if has_long_group else match.span()
            if re.fullmatch(r"[0-9a-f]{40}|[a-z/_-]+", text[start:end]):
                continue  # a commit id or a path near the word "aws"
            rest = re.match(r"[\w-]*", text[end : end + _LONGEST_TOKEN_TAIL], re.ASCII)
            yield start, end + (rest.end() if rest else 0)


@cache
def _library_patterns(name: str) -> list[re.Pattern[str]]:
    import importlib

    module, _, detector = name.partition(".")
    denylist = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), detector).denylist
    # As ASCII, or a token between Chinese or Japanese characters has no word boundary.
    return [re.compile(regex.pattern, (regex.flags & ~re.UNICODE) | re.ASCII) for regex in denylist]


def _assigned(text: str) -> Iterator[Secret]:
    position = 0
    while assignment := _ASSIGNMENT.search(text, position):
        if secret := _secret_in(text, assignment):
            yield secret
            position = secret.end
        else:
            position = assignment.end("name")


def _secret_in(text: str, assignment: re.Match[str]) -> Secret | None:
    quoted = bool(assignment["quote"])
    group = "quoted" if quoted else "bare"
    written = assignment[group]
    value = written if quoted else re.sub(r"&\w+=.*|[,;.)\]}]+$", "", written)
    ends_line = text[assignment.end() : assignment.end() + 1] in ("", "\r", "\n")
    alone = assignment["joint"] == ": " and written == value and ends_line
    if not _is_secret_value(_whole_name(text, assignment), assignment["joint"], value, quoted, alone):
        return None
    start = assignment.start(group)
    may_go_on = not quoted and len(value) > _LONGEST_WHOLE_VALUE
    rest = _REST_OF_WORD.match(text, assignment.end()) if may_go_on else None
    return Secret(start, rest.end() if rest else start + len(value), "credential")


def _whole_name(text: str, assignment: re.Match[str]) -> str:
    """`DB_PASSWORD` or `--password`, where the pattern matched only the last word."""
    start = assignment.start()
    prefix = re.search(r"[\w.-]*$", text[max(0, start - _LONGEST_NAME_PREFIX) : start])
    return (prefix[0] if prefix else "") + assignment["name"]


def _is_plain_word(value: str) -> bool:
    """As in a YAML line's `password: swordfish`, and not a type or a variable."""
    return len(value) >= 6 and value.isalpha() and value.islower() and "pass" not in value


def _is_secret_value(name: str, joint: str, value: str, quoted: bool, alone: bool) -> bool:
    """Tell `password = "hunter2"` from `password = form.password` and from prose."""
    if len(value) < 4 or _PLACEHOLDER.match(value) or _CALL_OR_PATH.match(value) or _SEARCH_PATTERN.match(value):
        return False
    if quoted and joint == "=" and value.startswith(" "):
        return False  # the quote ends a string, as in `grep 'PASSWORD=' .env | cut -d'=' -f2`
    is_password = bool(re.search(r"pass|pwd", name, re.IGNORECASE))
    mixed = bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    if not re.search("[:=]", joint):
        if name.startswith("--"):
            return mixed or (is_password and quoted)
        shortest = 6 if is_password and "is" in joint else 24
        return mixed and " " not in value and len(value) >= shortest
    if quoted:
        if re.fullmatch(r"[A-Z_]+", value) and "_" in value:
            return False  # the name of a variable
        shortest = 8 if mixed else 16
        return is_password or (" " not in value and len(value) >= shortest)
    if joint == "=" and (name.isupper() or name.startswith("--")):
        return is_password or len(value) >= 8
    if is_password:
        return value.isascii() and (mixed or not _IDENTIFIER.fullmatch(value) or (alone and _is_plain_word(value)))
    return len(value) >= 8 and value.isascii() and not value.isdigit() and not _IDENTIFIER.fullmatch(value)
