"""The project that the two people share, and the session in which one of them adds discounts."""

import shlex
from collections.abc import Callable
from pathlib import Path

from cairn.demo.agent import Agent, memory_directory
from cairn.demo.people import Person

# Is given who speaks, and what they say or do.
Narrate = Callable[[str, str], None]

_CART = """\
def total(prices, tax):
    return round(sum(prices) * (1 + tax), 2)
"""
_DISCOUNTED_CART = """\
def total(prices, tax, discount=0):
    return round(sum(prices) * (1 - discount) * (1 + tax), 2)
"""
_DECIMAL_CART = """\
from decimal import ROUND_HALF_UP, Decimal


def total(prices, tax, discount=0):
    exact = sum(prices) * (1 - discount) * (1 + tax)
    return exact.quantize(Decimal("0.01"), ROUND_HALF_UP)
"""
_PERSONAL_ENTRY = "- [Style](style.md) — short answers\n"
_PERSONAL_MEMORY = "---\nname: style\nmetadata:\n  type: user\n---\nLikes short answers.\n"
_PROJECT_ENTRY = "- [Invoices](invoices.md) — finance checks totals to the cent\n"
_PROJECT_MEMORY = "---\nname: invoices\nmetadata:\n  type: project\n---\nFinance checks every total to the cent.\n"


def open_shop(stage: Path) -> tuple[Person, Person]:
    """A developer who is on a new branch, and a teammate. Neither uses cairn yet."""
    developer, teammate = Person(stage, "developer"), Person(stage, "teammate")
    remote = shlex.quote(str(stage / "shop.git"))
    (developer.clone / "cart.py").write_text(_CART)
    developer.run(f"git init --bare -b main {remote}")
    developer.run("git init -b main")
    developer.run("git add cart.py")
    developer.run("git commit -m 'Add the cart'")
    developer.run(f"git remote add origin {remote}")
    developer.run("git push -u origin main")
    developer.run("git switch -c discounts")
    memory = memory_directory(developer)
    memory.mkdir(parents=True)
    (memory / "style.md").write_text(_PERSONAL_MEMORY, encoding="utf-8")
    (memory / "MEMORY.md").write_text(_PERSONAL_ENTRY, encoding="utf-8")
    teammate.run(f"git clone {remote} .")
    return developer, teammate


def add_discounts(developer: Person, narrate: Narrate) -> None:
    agent = Agent(developer)
    agent.start()
    _ask_for_discounts(developer, agent, narrate)
    _report_a_fault(developer, agent, narrate)
    agent.end()


def _ask_for_discounts(developer: Person, agent: Agent, narrate: Narrate) -> None:
    request = "Apply percentage discounts before tax"
    narrate(developer.role, request)
    agent.hear(request)
    question, answer = "Where do we round?", "Once, on the total"
    narrate("agent", question)
    agent.ask(question, {answer: "matches the invoice", "On each line": "simpler"}, answer)
    narrate(developer.role, answer)
    agent.write(developer.clone / "cart.py", _DISCOUNTED_CART)
    reply = "The cart takes a discount."
    narrate("agent", reply)
    agent.reply(reply)


def _report_a_fault(developer: Person, agent: Agent, narrate: Narrate) -> None:
    request = "One order is a cent short. Fix it and commit."
    narrate(developer.role, request)
    told = agent.hear(request)
    if "<cairn-reminder>" in told:  # only where cairn's hooks are installed
        note = 'cairn capture rejected "Rounding each line" --why "totals drift from the invoice"'
        narrate("agent, reminded by a hook", note)
        agent.run(note)
    agent.write(developer.clone / "cart.py", _DECIMAL_CART)
    subject, body = "Fix totals that were a cent short", "Floats round 2.675 down, so money has to stay in Decimal."
    agent.run(shlex.join(["git", "commit", "-a", "-m", subject, "-m", body]))
    agent.write(memory_directory(developer) / "invoices.md", _PROJECT_MEMORY)
    agent.write(memory_directory(developer) / "MEMORY.md", _PERSONAL_ENTRY + _PROJECT_ENTRY)
    agent.list_tasks({"Give refunds the discount too": "pending"})
    reply = "Fixed and committed."
    narrate("agent", reply)
    agent.reply(reply)
