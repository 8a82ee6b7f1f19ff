"""Sessions and commits in which something was learned."""

from sessions_support import Session

CONTEXT = "Floats drift on refunds, and finance reconciles to the cent."
PLAN = f"# Plan: Keep prices in cents\n\n## Context\n\n{CONTEXT}\n\n## Steps\n\n1. Change the type.\n"
CAUSE = "The bug was that WALRUS tax was rounded on each line of the cart."
BODY = "Redis lost every session when it restarted during a deploy."


def finds_a_cause(clone, name="s1", cause=CAUSE, **options):
    session = Session(clone, name, **options).ask("The totals are off by a cent on large carts")
    session.say("The problem is the database, which truncates the amounts on the way in.")
    session.edit("cart.py").reply(f"Fixed. {cause}\n\nAll tests pass.").read()
    return session


def carries_out_a_plan(clone, name="s2", **options):
    session = Session(clone, name, **options).ask(f"Implement the following plan:\n\n{PLAN}")
    session.edit("cart.py").reply("Done.").read()
    return session


def answers(session, question, answer):
    options = [{"label": "Redis", "description": "fast"}, {"label": "Postgres", "description": "already deployed"}]
    return session.answers(answer, {"question": question, "options": options})


def refuses_a_plan(session, words=""):
    refusal = "The user doesn't want to proceed with this tool use." + (words and f" the user said:\n{words}")
    return session.tool("ExitPlanMode", {"plan": PLAN}, refusal, failed=True)


def knowledge(clone, *options):
    return clone.json("recall", "knowledge", "--candidates", *options)
