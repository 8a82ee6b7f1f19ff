"""Telling a host's failure from the work's, by its words."""

import re
from collections.abc import Sequence

from cairn.base import masking, text
from cairn.hosts.unattended import resets
from cairn.hosts.unattended.contract import HostError

_CAUSE_CHARACTERS = 300
_LAST_LINES = 3
_LABEL = r"\W{0,4}(?:\[[^\]]{1,40}\] )?(?:(?:[\w.]{0,60}(?:error|exception)|fatal|claude|codex)(?: code)?: ){0,2}"
# How only a host begins a line.
_HOSTS_OWN = (
    r"API Error(?::| \()",
    r"Claude (?:AI )?usage limit reached",
    r"You['\u2019](?:ve (?:hit|reached) your [\w -]{0,30}limit|re out of (?:extra )?usage)",
    r"(?:\d+-hour|weekly|session|opus|sonnet)(?: weekly)? limit reached",
    r"[^·]{1,60} · (?:Please run /login|Fix external API key)",
    r"(?:Your )?credit balance is too low",
    r"There's an issue with the selected model",
    r"sandbox required but unavailable",
    r"Not inside a trusted directory",
    r"Missing environment variable: `",
    r"Quota exceeded\. Check your plan",
    r"exceeded retry limit, last status",
    r"unexpected status \d{3} .*, url: ",
    r"stream disconnected before completion",
    r"We['\u2019]re currently experiencing high demand",
    r"Selected model is at capacity",
)
# What any client of an API might say, the project's own included.
_ANYONES = (
    r"(?:rate|usage)[ _-]?limit(?:ed| exceeded| reached|_error|_exceeded)",
    r"too many requests|quota exceeded|resource[ _]exhausted|service unavailable",
    r"(?:the )?(?:(?:api|model|server) (?:is )?)?overloaded(?:_error)?",
    r"connection (?:error|failed|reset|refused|timed out)|network error|request timed out|unable to connect to api",
    r"invalid api key|not logged in",
    r"(?:please )?try again (?:in|at) \d.*|retry-after: .*",
)
_STATUS = r"(?:HTTP(?:/[\d.]+)? )?(?:429|50[0234]|529)\W{1,3}"
# A sentence that runs on, as in "Rate limit exceeded is now a 429", is the agent's.
_ENDS_THERE = r"(?!\w| (?!for |please |try |retry )[a-z])"
_OWN_LINE = re.compile(rf"{_LABEL}(?:{'|'.join(_HOSTS_OWN)})", re.I)
_ANYONES_LINE = re.compile(
    rf"{_LABEL}(?:{_STATUS})?(?:\{{.{{0,80}}\")?(?:{'|'.join(_ANYONES)}){_ENDS_THERE}",
    re.I,
)
_OF_A_TEST = re.compile(
    r"\bassert|^\W*(?:FAIL|not ok\b|expected\b|E {3})|\b\d+ (?:failed|failing|passed)\b|^# fail"
    r"|\blocalhost\b|127\.0\.0\.1",
    re.I,
)
_CONTEXT_IS_FULL = re.compile(r"prompt is too long|context window|context_length_exceeded", re.I)
_REMEDIES = (
    (r"credit balance|quota exceeded\. check|insufficient_quota|(?:Error:|status) 402", "add credit to the account"),
    (r"Missing environment variable", "set that variable"),
    (
        r"/login|not logged in|(?:log|sign)(?:ging)? in again|(?:invalid|incorrect) (?:x-)?api.key"
        r"|authentication_(?:error|failed)|failed to authenticate|(?:Error:|status:?) 401",
        "log in again (`claude auth login`, `codex login`), or correct the API key",
    ),
    (
        r"issue with the selected model|model_not_found|\bmodel\b.{0,80}(?:does not exist|not supported)",
        "choose a model that the account can use, in the host's settings",
    ),
    (r"trusted directory", "start the host in the project once, and trust it"),
    (r"sandbox required", "install what the host's sandbox needs"),
)


def from_message(message: str, resets_at: int | None = None, kind: str = "") -> HostError | None:
    """For words that are known to be the host's. A session that filled its context failed by its own doing."""
    message = message[: 10 * _CAUSE_CHARACTERS]
    if _CONTEXT_IS_FULL.search(message):
        return None
    resets_at = resets.believable(resets_at) or resets.stated_in(message)
    remedies = (remedy for pattern, remedy in _REMEDIES if re.search(pattern, f"{message} {kind}", re.I))
    cause = text.clip(text.one_line(masking.clean(text.well_formed(message))), _CAUSE_CHARACTERS)
    return HostError(cause, resets_at, None if resets_at else next(remedies, None))


def from_plain_text(tail: Sequence[str], is_everything: bool, failed: bool) -> HostError | None:
    """From a command's last lines. Unless it failed, the message has to be all that it printed."""
    if not failed and not (is_everything and all(map(_could_be_a_hosts, tail))):
        return None
    for start, line in enumerate(tail):
        if _OWN_LINE.match(line) and not any(_is_a_tests(later) for later in tail[start + 1 :]):
            return from_message(" ".join(dict.fromkeys(tail[start:])))
    if any(map(_is_a_tests, tail)):
        return None
    last = tail[-_LAST_LINES:]
    for start, line in enumerate(last):
        if _ANYONES_LINE.match(line):
            return from_message(" ".join(dict.fromkeys(last[start:])))
    return None


def _could_be_a_hosts(line: str) -> bool:
    return bool(_OWN_LINE.match(line) or _ANYONES_LINE.match(line))


def _is_a_tests(line: str) -> bool:
    return bool(_OF_A_TEST.search(line)) and not _OWN_LINE.match(line)
