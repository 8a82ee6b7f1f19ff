"""A person's words, apart from what the host wrapped around them.

The prompt's hook imports this, so it stays light, and compiles no pattern that cannot match.
"""

import re

from cairn.base import patterns

_HOST_TAGS = (
    "ide_[a-z_]+|system[-_](?:reminder|instruction)|local-command-[a-z]+|bash-(?:input|stdout|stderr)|task-notification"
    "|command-message|user-prompt-submit-hook|hook_context|session_context|environment_context|user_instructions"
    "|turn_aborted|teammate-message|cairn-briefing|cairn-reminder|cairn-recall"
)
# A host's block may lack its end. Inside a line, a tag with no end of its own is only being talked about.
_WRAPPED = patterns.lazy(
    rf"^[ \t]*<({_HOST_TAGS})\b[^>]*>.*?(?:</\1>|\Z)|<({_HOST_TAGS})\b[^>]*>(?:(?!<\2\b).)*?</\2>",
    re.DOTALL | re.MULTILINE,
)
WARM_UP = "Warmup"  # the whole of a prompt that Claude Code sends itself
_HOST_OPENINGS = ("Caveat: The messages below", "This session is being continued", "# AGENTS.md instructions")
_MARKERS = patterns.lazy(r"\[(?:Image[: #][^\]\n]*|Pasted text #[^\]\n]*|Request interrupted by user[^\]\n]*)\]")
_BUILT_IN = patterns.lazy(
    r"/(?:add-dir|agents|btw|bug|clear|compact|config|context|cost|doctor|effort|exit|export|fast|help|hooks|ide|login"
    r"|logout|mcp|memory|model|permissions|plugin|quit|recap|rename|resume|rewind|status|statusline|tasks|theme|usage)"
    r"(?: |$)"
)


def typed(said: str) -> str:
    """The person's own words. Empty if the host wrote all of it."""
    if said.lstrip().startswith(_HOST_OPENINGS):
        return ""
    if "policy_version" in said[-200:] and re.search(r"^policy_version: \d+-\w+$", said[-200:], re.MULTILINE):
        # The harness's own prompt: its ritual and briefing are not the person's words.
        feature = re.search(r"^# The feature: (.+)", said, re.MULTILINE)
        return f"Build the feature {feature[1]}" if feature else "Plan features"
    if "<command-name>" in said and (command := re.search(r"<command-name>/?(.*?)</command-name>", said)):
        arguments = re.search(r"<command-args>(.*?)(?:</command-args>|\Z)", said, re.DOTALL)
        said = f"/{command[1]} {arguments[1] if arguments else ''}"
    said = unwrapped(said)
    is_built_in = said.startswith("/") and _BUILT_IN.match(said)
    return "" if said == WARM_UP or is_built_in else said


def unwrapped(said: str) -> str:
    """Without the host's blocks and markers."""
    said = _WRAPPED.sub("", said) if "<" in said else said
    return (_MARKERS.sub("", said) if "[" in said else said).strip()
