import html
import json
import os
import re
import shutil
import struct
import zlib

from morning_support import Night, features
from sessions_support import Session
from support import OUTER_ENV, needs, token, topic

HOSTILE = '`</code>`</dd><script>top.ran = 1</script><img src=x onerror="top.ran = 1">{{ 7*7 }}'
# Drives the page in a frame of a phone's width, and prints what it saw.
DRIVER = """<iframe src="report.html" width="360" height="700"></iframe><pre id="seen"></pre><script>
onload = () => {
  const page = frames[0].document, colour = () => frames[0].getComputedStyle(page.body).color;
  const shown = () => [...page.querySelectorAll("[data-item]")].filter((node) => node.checkVisibility()).length;
  page.querySelectorAll("details").forEach((node) => { node.open = true; });
  const seen = {ran: top.ran, text: page.body.innerText, all: shown(), light: colour(),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map((picture) => picture.naturalWidth),
    chart: page.querySelector("svg .line").getBBox().height};
  page.getElementById("theme").click();
  const filter = page.getElementById("filter");
  filter.value = "ZEBRA";
  filter.dispatchEvent(new Event("input"));
  document.getElementById("seen").textContent = JSON.stringify({...seen, dark: colour(), filtered: shown()});
};
</script>"""


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 900, 1, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(901))) + chunk(b"IEND", b"")


def report(dev, *options):
    dev.cairn("recall", "report", "--output", dev.home / "report.html", *options)
    return (dev.home / "report.html").read_text(encoding="utf-8")


def test_the_page_works_in_a_browser_and_markup_stays_text(dev):
    browser = needs(shutil.which("chromium", path=OUTER_ENV["PATH"]), "needs chromium on the PATH")
    dev.note("goal", HOSTILE)
    dev.note("think", "a zebra " + "long" * 100)
    dev.commit("Work")
    dev.snapshot({"<b>.md": HOSTILE}, "-m", HOSTILE)
    check = f"cp {dev.write('../shot.png', png())} \"$CAIRN_ARTIFACTS\"; echo '{HOSTILE}'; false"
    listed = [{"id": "a", "title": HOSTILE, "verify": check}, {"id": "b", "verify": "true"}]
    dev.write("features.json", json.dumps(listed))
    dev.fails("feature", "verify", "--all")
    night = Night(dev)
    night.session("a", "contaminated", HOSTILE, output=HOSTILE + "wide" * 100)
    night.note("gave-up", "a", "after 1 try")
    night.session(HOSTILE + "wide" * 20, "verified", cost_usd=1234.5)
    assert not re.search(r"""(src|href)=["'](?!#|data:)""", report(dev))
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags += [
        "--allow-file-access-from-files",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    page = dev.spawn(
        browser,
        *flags,
        f"--user-data-dir={dev.home}/profile",
        "--dump-dom",
        dev.write("../driver.html", DRIVER).as_uri(),
    )
    seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', page.stdout, re.DOTALL)[1]))
    assert (
        "ran" not in seen
        and seen["text"].count('<script>top.ran = 1</script><img src=x onerror="top.ran = 1">{{ 7*7 }}') >= 9
    )
    assert (seen["overflow"], seen["pictures"], seen["chart"]) == (0, [900], 50)
    assert seen["light"] != seen["dark"]
    assert seen["all"] > seen["filtered"] == 2  # the thought, in the briefing and in the timeline


def test_it_holds_only_what_push_would_share(dev):
    dev.note("decision", "PERSONAL note", "--private")
    dev.cairn("forget", dev.note("think", "forgotten"))
    session = (
        Session(dev).ask("Add refunds to the cart page. " + "Details. " * 30 + "PERSONAL request").say("PERSONAL prose")
    )
    session.edit().reply("Added.").ask("PERSONAL follow-up").shell("echo PERSONAL command").read()
    dev.snapshot({"a.md": f"shared {token()}"})
    dev.snapshot({"me.md": topic("PERSONAL memory", "user"), "MEMORY.md": "- [Me](me.md) PERSONAL line\n"})
    dev.snapshot({"me.md": topic("PERSONAL again", "user")})
    dev.snapshot({}, "-m", "PERSONAL label")
    shared, whole = report(dev), report(dev, "--include-private")
    assert "Add refunds" in shared and "shared [masked" in shared
    assert not [word for word in ("PERSONAL", "me.md", "forgotten") if word in shared]
    assert all(f"PERSONAL {what}" in whole for what in ("note", "request", "prose", "memory", "label"))
    assert token() not in whole and "forgotten" not in whole


def test_it_says_what_it_left_out(dev):
    dev.cairn("import", "events", "-", stdin="".join(f'{{"kind": "think", "text": "step {n}"}}\n' for n in range(1600)))
    page = report(dev)
    assert "100 notes" in page and "step 1599" in page and "step 99<" not in page


def test_it_opens_with_what_needs_a_person_and_keeps_their_private_words(dev):
    dev.commit("Plan", {"features.json": features("cart")})
    assert "Needs you" not in report(dev)
    night = Night(dev)

    def ask():
        night.write("message", "Which currency?")
        night.write("message", "PERSONAL note", private=True)

    night.session("cart", "held", work={"e2e.sh": "true"}, during=ask, paths=["e2e.sh"], cost_usd=2.0)
    night.note("asked", "cart", "PERSONAL reply?", private=True)
    night.record(ended=night.now, outcome="failed", cause=f"the host refused {token()}")
    shared, whole = report(dev), report(dev, "--include-private")
    order = [
        "refused [masked",
        "Which currency?",
        "ended with a question",
        "feature accept cart",
        "<td>$2.00",
        "<h2>Brief",
    ]
    assert sorted(order, key=shared.index) == order
    assert "PERSONAL" not in shared and "4 things" in shared and str(dev.home) not in shared
    assert "PERSONAL reply?" in whole and "5 things" in whole and token() not in whole
