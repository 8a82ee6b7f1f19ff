"""`cairn init` and `cairn hook`."""

from cairn.briefing import render, resume
from cairn.briefing.viewpoint import Viewpoint
from cairn.capture import catchup, setup
from cairn.cli import common, output, views
from cairn.cli.common import Json

app = common.new_app()
hook = common.group(
    app, "hook", "Install or remove the hooks.\n\n\b\nExamples:\n  cairn hook setup\n  cairn hook remove"
)


@app.command()
def init(as_json: Json = False) -> None:
    """Set this clone up for automatic capture.

    It installs the hooks, reads existing transcripts, takes a first snapshot and shows the briefing.
    No tracked file is changed, and nothing is published.

    \b
    Example:
      cairn init
    """
    workspace = common.for_writing()
    steps = setup.install(workspace)
    catchup.before_writing(workspace)
    briefing = resume.briefing(Viewpoint(workspace), workspace.config["budget"])
    if as_json:
        output.json({"steps": [step._asdict() for step in steps], "briefing": render.as_json(briefing)})
        return
    _show(steps, False)
    output.say("")
    views.briefing(briefing)


@hook.command("setup")
def setup_command(as_json: Json = False) -> None:
    """Install the hooks, beside any that are there.

    \b
    Example:
      cairn hook setup
    """
    _show(setup.install(common.for_writing()), as_json)


@hook.command()
def remove(as_json: Json = False) -> None:
    """Remove cairn's hooks and nobody else's. Notes and snapshots stay.

    \b
    Example:
      cairn hook remove
    """
    steps = setup.remove(common.open_workspace())
    _show(steps, as_json)
    if not steps and not as_json:
        output.say("No hooks of cairn's were installed.")


def _show(steps: list[setup.Step], as_json: bool) -> None:
    if as_json:
        output.json([step._asdict() for step in steps])
    else:
        output.table(
            [
                [(step.subject, "bold"), [step.outcome, (f". {step.advice}" if step.advice else "", "yellow")]]
                for step in steps
            ]
        )
