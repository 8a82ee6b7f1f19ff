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
_START = r"(?<![A-Za-z0-9])"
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
_MARKS = {*_SECRET_NAMES, *(mark for rule in (*_OWN, *_LIBRARY.values()) for mark in rule[1])}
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
    pieces, position = [], 0
    for start, end, kind in find(text):
        pieces += [text[position:start], f"[masked:{kind}:{tag(text[start:end])}]" if tag else f"[masked:{kind}]"]
        position = end
    return "".join(pieces) + text[position:]


def clean(text: str) -> str:
    """Text as it may be written to the log."""
    return _clean_short(text) if len(text) < 400 else mask(private_spans.cut(text))


@lru_cache(maxsize=8192)  # transcripts repeat themselves, and captured text is checked again when it is written
def _clean_short(text: str) -> str:
    return mask(private_spans.cut(text))


def find(text: str) -> list[Secret]:
    """The secrets in the text, in order, with overlapping ones joined."""
    candidates = sorted(_candidates(text), key=lambda secret: secret.start)
    if not candidates:
        return []
    mask_borders = [position for found in MASK.finditer(text) for position in found.span()]
    secrets: list[Secret] = []
    for secret in candidates:
        if bisect.bisect(mask_borders, secret.start) % 2 == 1:
            continue
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def _candidates(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    if not (present := {mark for mark in _MARKS if mark in lowered}):
        return
    for kind, marks, source in _OWN:
        if not present.isdisjoint(marks):
            for found in re.finditer(source, text, re.ASCII):
                if found.lastgroup != "value" or not _PLACEHOLDER.match(found["value"]):
                    yield Secret(*found.span(found.lastgroup or 0), kind)
    if _LONG_WORD.search(text):
        for name, (kind, marks) in _LIBRARY.items():
            if not present.isdisjoint(marks):
                yield from (Secret(*span, kind) for span in _library_spans(name, text))
    if not present.isdisjoint(_SECRET_NAMES):
        yield from _assigned(text)


def _library_spans(name: str, text: str) -> Iterator[tuple[int, int]]:
    for pattern in _library_patterns(name):
        for found in pattern.finditer(text):
            # Some patterns match the words around the secret, which is then their one long group.
            start, end = found.span(1 if found.lastindex and len(found[1] or "") >= 20 else 0)
            if re.fullmatch(r"[0-9a-f]{40}|[a-z/_-]+", text[start:end]):
                continue  # a commit id or a path near the word "aws"
            rest = re.match(r"[\w-]*", text[end : end + 500], re.ASCII)
            yield start, end + (rest.end() if rest else 0)


@cache
def _library_patterns(name: str) -> list[re.Pattern[str]]:
    import importlib

    module, _, detector = name.partition(".")
    patterns = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), detector).denylist
    # As ASCII, or a token between Chinese or Japanese characters has no word boundary.
    return [re.compile(each.pattern, each.flags & ~re.UNICODE | re.ASCII) for each in patterns]


def _assigned(text: str) -> Iterator[Secret]:
    position = 0
    while found := _ASSIGNMENT.search(text, position):
        group = "quoted" if found["quote"] else "bare"
        value = found[group] if found["quote"] else re.sub(r"&\w+=.*|[,;.)\]}]+$", "", found[group])
        word = re.search(r"[\w.-]*$", text[max(0, found.start() - 40) : found.start()])
        name = (word[0] if word else "") + found["name"]
        alone = found["joint"] == ": " and found[group] == value and text[found.end() : found.end() + 1] in "\r\n"
        if _is_secret_value(name, found["joint"], value, group == "quoted", alone):
            rest = _REST_OF_WORD.match(text, found.end()) if group == "bare" and len(value) > 290 else None
            position = rest.end() if rest else found.start(group) + len(value)
            yield Secret(found.start(group), position, "credential")
        else:
            position = found.end("name")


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
        return mixed and " " not in value and len(value) >= (6 if is_password and "is" in joint else 24)
    if quoted:
        if re.fullmatch(r"[A-Z_]+", value) and "_" in value:
            return False  # the name of a variable
        return is_password or (" " not in value and len(value) >= (8 if mixed else 16))
    if joint == "=" and (name.isupper() or name.startswith("--")):
        return is_password or len(value) >= 8
    if is_password:
        return value.isascii() and (mixed or not _IDENTIFIER.fullmatch(value) or (alone and _is_plain_word(value)))
    return len(value) >= 8 and value.isascii() and not value.isdigit() and not _IDENTIFIER.fullmatch(value)
