"""`cairn demo`: a handoff, played with the real commands and hooks in a directory of its own."""

import json
import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from cairn.base.errors import CairnError
from cairn.cli import apps, output
from cairn.demo import shop
from cairn.demo.agent import Agent, memory_directory
from cairn.demo.people import Person

app = apps.new()


@app.command()
def demo(
    keep: Annotated[
        Path | None, typer.Option("--keep", metavar="DIR", help="Play in this new directory, and keep it.")
    ] = None,
    sandbox: Annotated[
        Path | None,
        typer.Option("--sandbox", metavar="DIR", help="Only set up the project in this new directory, to practise on."),
    ] = None,
) -> None:
    """Play a handoff between two people.

    The agent is scripted, and the commands and hooks are real. Each person gets a home in a temporary directory, so
    yours is not touched.

    \b
    Examples:
      cairn demo
      cairn demo --sandbox tour
    """
    if keep and sandbox:
        raise typer.BadParameter("give either --keep or --sandbox")
    if sandbox:
        _offer_shells(sandbox, _set_up_sandbox(_new_directory(sandbox)))
    elif keep:
        _offer_shells(keep, _play(_new_directory(keep)))
    else:
        with tempfile.TemporaryDirectory(prefix="cairn-demo-") as stage:
            _play(Path(stage).resolve())


def _new_directory(path: Path) -> Path:
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        raise CairnError(f"{path} exists already", "name a new directory, or delete that one") from None
    return path.resolve()


def _offer_shells(stage: Path, people: tuple[Person, Person]) -> None:
    output.say(f"The two homes are in {stage}. Each of these opens a shell in one, until you type `exit`:")
    output.lines(f"  {shlex.quote(str(stage / person.write_shell().name))}" for person in people)


def _set_up_sandbox(stage: Path) -> tuple[Person, Person]:
    developer, teammate = shop.open_shop(stage)
    shop.add_discounts(developer, narrate=lambda speaker, words: None)
    return developer, teammate


def _play(stage: Path) -> tuple[Person, Person]:
    developer, teammate = shop.open_shop(stage)

    _scene("A developer sets cairn up, once. So does a teammate")
    for command in ("cairn hook setup --agent claude", "cairn config sync auto"):
        _show(developer, command)
        teammate.run(command)

    _scene("The developer works with an agent. No person types a note")
    shop.add_discounts(developer, _narrate)
    _show(developer, "git push -q origin discounts")

    _scene("This is what the developer's next session will be told")
    _show(developer, "cairn resume")

    _scene("The teammate's agent knows it too, with no cairn command typed")
    _show(teammate, "git fetch -q")
    _show(teammate, "git switch -q discounts")
    agent = Agent(teammate)
    for line in agent.start().splitlines():
        output.say(line)

    _scene("That agent learns something wrong, and the teammate rolls it back")
    good = json.loads(teammate.run("cairn recall memory log --json"))[0]["id"][:7]
    invoices = memory_directory(teammate) / "invoices.md"
    agent.hear("Tidy up your notes")
    agent.write(invoices, invoices.read_text().replace("to the cent", "to the dollar"))
    agent.reply("Done.")
    _show(teammate, "cairn recall memory diff")
    _show(teammate, f"cairn recall memory restore {good} --yes")
    agent.end()

    _scene("To use it on your own project, run `cairn init` there")
    return developer, teammate


def _scene(title: str) -> None:
    output.say("")
    output.heading(title)


def _show(person: Person, command: str) -> None:
    output.say((f"{person.role} $ ", "green"), (command, "bold"))
    person.run(command, is_shown=True)


def _narrate(speaker: str, words: str) -> None:
    output.say((f"{speaker}: ", "cyan"), words)
