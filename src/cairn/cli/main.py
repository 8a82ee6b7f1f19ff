"""The `cairn` command. Each verb's module is imported only when it is used, and errors are handled here, once."""

import gc
import importlib
import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cairn import __version__
from cairn.base.errors import CairnError, ConsentError, DeclinedError, describe
from cairn.cli import apps, output, pager

# Verb to module. A module's `app` holds its verbs.
_VERBS = {
    "init": "setup",
    "capture": "capture",
    "recall": "recall",
    "resume": "recall_resume",
    "search": "recall_search",
    "why": "recall_why",
    "show": "show",
    "review": "review",
    "pin": "review",
    "unpin": "review",
    "push": "share",
    "pull": "share",
    "share": "share",
    "release": "release",
    "forget": "forget",
    "pause": "control",
    "unpause": "control",
    "distill": "distill",
    "feature": "feature",
    "harness": "harness",
    "commit": "commit",
    "hook": "setup",
    "uninstall": "control",
    "import": "transfer",
    "export": "transfer",
    "config": "config",
    "doctor": "doctor",
    "mcp": "serve",
    "demo": "demo",
}


class _LazyGroup(apps.Group):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_VERBS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in _VERBS and cmd_name not in self.commands:
            verbs = importlib.import_module(f"cairn.cli.{_VERBS[cmd_name]}").app
            command = typer.main.get_group(verbs).commands[cmd_name]
            if cmd_name in apps.SHORT_FORMS:
                command.short_help = f"Short for `{apps.SHORT_FORMS[cmd_name]}`."
            self.commands[cmd_name] = command
        return self.commands.get(cmd_name)


app = apps.new(cls=_LazyGroup, add_completion=True, context_settings={"help_option_names": ["-h", "--help"]})


def _show_version(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        output.say(f"cairn {__version__}")
        raise typer.Exit


@app.callback()
def cairn(
    directory: Annotated[Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = None,
    no_pager: Annotated[bool, typer.Option("--no-pager", help="Do not page long output.")] = False,
    version: Annotated[
        bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Give coding agents memory across sessions, in the repository's own git refs.

    cairn records an agent's sessions, notes and memory files through hooks, and starts the next session with a
    briefing. Nothing is published until you push, or turn on automatic sync.

    \b
    Examples:
      cairn init --global     # set up once, for all your repositories
      cairn resume            # where did the work stop?
      cairn review            # keep or drop what cairn has found
      cairn push              # hand off to a teammate
      cairn capture --help    # more about any command
    """
    if directory:
        os.chdir(directory)
    if no_pager:
        pager.switch_off()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # JSON and pipes are UTF-8 whatever the locale; a terminal gets escapes for what it cannot show.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="cairn")
        finally:
            pager.finish()  # first, so that an error is the last thing on the screen
    except DeclinedError as declined:
        output.tell(f"{declined.hint.capitalize()}.")
        sys.exit(1)
    except (CairnError, OSError) as caught:
        error = describe(caught)
        if isinstance(error, ConsentError):
            output.tell_details(error)
        output.tell(f"error: {error}.", "red")
        sys.exit(1)
    finally:
        gc.freeze()  # nothing is left to clean up, so spare the collection at exit
