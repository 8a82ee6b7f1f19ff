import json

import pytest
from sessions_support import Session
from support import texts

from cairn import Cairn, UsageError

pytestmark = pytest.mark.slow

REDIS = "Keep the session cache in Redis"


def related(clone, *arguments):
    return clone.json("recall", "related", *arguments)


def sessions(clone, *arguments):
    return [item["session"] for item in related(clone, *arguments)]


def worked(clone, name, asked, *paths, said="Done.", days_ago=5, branch="main"):
    session = Session(clone, name, branch, days_ago=days_ago).ask(asked)
    for path in paths:
        session.edit(path)
    session.reply(said).read()
    return session


@pytest.fixture
def shop(dev):
    worked(dev, "tax", "Round the tax once for the whole invoice", "billing/tax.py", days_ago=9)
    worked(dev, "login", "Let people log in with a magic link", "auth/views.py", days_ago=8)
    worked(dev, "export", "Export orders as CSV for the accountant", "orders/views.py", days_ago=7)
    worked(dev, "images", "Resize product photos on upload", "media/photos.py", days_ago=6)
    dev.note("rejected", REDIS, "--why", "evictions logged everyone out")
    return dev


@pytest.mark.parametrize(
    "prompt",
    [
        "Could we move the session cache out of the database?",
        "Speed up the lookups with redis",
        "Why do evictions keep logging people out?",
        "The storefront is slow on Mondays. I have profiled it for an hour, and most of the time goes to reading "
        "sessions from Postgres. Let's cache them, perhaps in Redis, unless you have a better idea.",
    ],
)
def test_knowledge_is_offered_where_the_prompt_is_about_it(shop, prompt):
    assert related(shop, prompt)[0]["text"] == REDIS


@pytest.mark.parametrize(
    "prompt",
    [
        "Write a haiku about autumn",
        "Update the session docs",
        "Fix the bug and commit the change",
        "thanks",
        "The Android app crashes when the screen is rotated during checkout",
        '" OR * NEAR( \x1b[2J',
    ],
)
def test_nothing_is_offered_otherwise(shop, prompt):
    assert related(shop, prompt) == []


def test_a_session_is_found_by_its_subject_however_old(shop):
    [item] = related(shop, "The invoice's tax is rounded wrongly again")

    assert (item["id"], item["kind"], item["session"], item["files"]) == ("tax", "session", "tax", ["billing/tax.py"])
    assert item["text"] == "Round the tax once for the whole invoice"


def test_a_named_file_is_told_from_its_namesake(shop):
    assert sessions(shop, "Tidy up auth/views.py") == ["login"]
    assert sessions(shop, "--file", "orders/views.py") == ["export"]
    assert sessions(shop, f'Traceback:\n  File "{shop.path}/orders/views.py", line 3') == ["export"]
    assert sessions(shop, 'Traceback:\n  File "/srv/app/media/photos.py", line 3') == ["images"]


def test_a_note_is_found_by_its_file_alone(shop):
    shop.note("decision", "Amounts are integer cents", "--file", "cart.py")

    assert texts(related(shop, "Give cart.py a gift wrap option, which customers keep asking about")) == [
        "Amounts are integer cents"
    ]
    assert texts(related(shop, "--file", "cart.py")) == ["Amounts are integer cents"]


def test_an_identifier_finds_what_names_it(shop):
    shop.note("lesson", "flush_ledger swallows timeouts")

    assert texts(related(shop, "Call flush_ledger from the nightly job")) == ["flush_ledger swallows timeouts"]


def test_a_pasted_error_is_not_lost_in_its_log(shop):
    error = "sqlite3.OperationalError: database is locked"
    shop.note("lesson", "The database is locked while the backup runs")
    Session(shop, "met", days_ago=30).ask("Get the nightly job going").shell("./job", error, failed=True).edit(
        "job.py"
    ).reply("Done.").read()
    log = "\n".join(f"worker{n} heartbeat{n} queue{n} drained" for n in range(900))

    found = related(shop, f"What is this?\n{log}\n{error}")

    assert [item["kind"] for item in found] == ["lesson", "session"] and found[1]["id"] == "met"


def test_the_branch_speaks_for_a_vague_prompt_but_not_for_another_subject(shop):
    worked(shop, "gifts", "Offer wrapping at checkout", "gifts.py", days_ago=20, branch="wrap")
    shop.git("switch", "-qc", "wrap")

    assert sessions(shop, "Please address the review feedback") == ["gifts"]
    assert sessions(shop) == ["gifts"]
    assert sessions(shop, "What is the capital of Peru?") == []

    shop.git("switch", "-qc", "fix/magic-link-expiry")
    assert sessions(shop, "Review this PR") == ["login"]


def test_a_session_gives_at_most_one_item_and_the_limit_holds(dev):
    for number in range(5):
        dev.note("decision", f"Coupon codes rule {number}: they expire")
    session = Session(dev, "s").ask("Make coupon codes expire").edit()
    session.answers("Once, at the end").reply("Coupon codes expire, and we round once.").read()

    assert len(related(dev, "when do coupon codes expire?")) == 3
    assert len(related(dev, "when do coupon codes expire?", "--limit", "5")) == 5
    [item] = related(dev, "How do we round, once at the end?")
    assert (item["session"], item["flags"]) == ("s", ["quoted"])


def test_a_commits_reason_is_offered_where_nobody_uses_cairn_and_no_trace_is_left(dev):
    dev.commit("Fix double refunds\n\nThe gateway retries webhooks, so refunds need an idempotency key.", {"r.py": "1"})

    assert texts(related(dev, "We get double refunds")) == ["Fix double refunds"]
    assert not dev.state_dir.exists()


def test_what_is_replaced_dropped_or_forgotten_is_not_offered(shop):
    [note] = related(shop, "session cache")
    shop.note("decision", "The session cache stays in memory", "--replaces", note["id"])
    assert texts(related(shop, "session cache")) == ["The session cache stays in memory"]

    shop.commit(
        "Fix double refunds\n\nThe gateway retries webhooks, so refunds need an idempotency key.", {"r.py": "1"}
    )
    shop.cairn("review", "drop", related(shop, "double refunds")[0]["id"])
    assert related(shop, "double refunds") == []

    [request] = (each for each in shop.log("request") if each["session"] == "login")
    shop.cairn("forget", request["id"])
    assert "magic" not in json.dumps(related(shop, "magic link", "--file", "auth/views.py"))


def test_knowledge_whose_files_are_gone_comes_last(dev):
    dev.commit("Add", {"old.py": "1"})
    dev.note("decision", "Coupons never stack", "--file", "cart.py")
    dev.note("decision", "Coupons stack", "--file", "old.py")
    dev.git("rm", "-q", "old.py")

    found = related(dev, "do coupons stack?")

    assert [(item["text"], item["flags"]) for item in found] == [
        ("Coupons never stack", []),
        ("Coupons stack", ["files-gone"]),
    ]


def test_a_teammates_session_is_found_by_what_they_shared(shop, mate):
    shop.cairn("push")
    mate.cairn("pull")

    assert sessions(mate, "photos are not resized on upload") == ["images"]


def test_other_scripts_work(dev):
    dev.note("decision", "退款必须使用幂等键")
    dev.note("decision", "Les prix sont en centimes arrondis")

    assert texts(related(dev, "退款为什么需要幂等键")) == ["退款必须使用幂等键"]
    assert texts(related(dev, "prix arrondis?")) == ["Les prix sont en centimes arrondis"]


def test_the_api_refuses_what_is_not_text(dev):
    with pytest.raises(UsageError):
        Cairn.open(dev.path).related(5)


@pytest.mark.parametrize(
    ("named", "prompt"),
    [("billing", "Tidy billing/fares.py"), ("Dockerfile", "Slim down the Dockerfile"), (".env", "Load .env earlier")],
)
def test_folders_and_files_without_an_ending_are_named_too(dev, named, prompt):
    dev.note("decision", "Walruses come first", "--file", named)

    assert texts(related(dev, prompt)) == ["Walruses come first"]


def test_a_discarded_commits_reason_goes_with_it(shop):
    shop.commit(
        "Fix double refunds\n\nThe gateway retries webhooks, so refunds need an idempotency key.", {"r.py": "1"}
    )
    assert related(shop, "double refunds") != []

    shop.git("reset", "-q", "--hard", "HEAD~")

    assert related(shop, "double refunds") == []


def test_one_word_in_common_with_the_latest_session_is_not_enough(shop):
    assert "images" not in sessions(shop, "Log the export in photos")


def test_another_languages_small_words_are_no_match(dev):
    dev.note("decision", "No usamos colas para el envío de las facturas")
    dev.note("decision", "Die Rechnungen werden nicht in der Nacht erzeugt")

    assert related(dev, "Cambia el color de las letras para el título") == []
    assert related(dev, "Mach das Logo in der Kopfzeile größer, die Farbe ist nicht gut") == []
