import base64
import time
import uuid

import pytest
from support import token

from cairn.base import masking


def jwt():
    parts = (b'{"alg":"HS256"}', b'{"sub":"1234567890"}', b"signature-bytes-here")
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


PROVIDERS = [
    *(token(prefix, 48) for prefix in ("sk-ant-api03-", "sk-proj-", "sk-", "github_pat_", "pypi-AgEIcHlwaS5vcmc")),
    *(token(prefix) for prefix in ("ghp_", "gho_", "npm_", "sk_" + "live_", "xoxb-" + "123-456-", "glpat-")),
    token("AIza", 35),
    token("AKIA", 16).upper(),
    jwt(),
]
VALUE = token("", 20)


@pytest.mark.parametrize("secret", PROVIDERS, ids=lambda secret: secret[:6])
def test_provider_tokens(secret):
    for before, after in (("use ", " here"), ('"', '",'), ("鍵は", "です")):
        assert masking.MASK.sub("", masking.mask(before + secret + after)) == before + after


@pytest.mark.parametrize(
    "template",
    [
        "postgres://admin:{}@db.internal/shop",
        "Authorization: Bearer {}",
        "curl -H 'X-Api-Key: {}' host",
        "curl -u admin:{} host",
        "export DB_PASSWORD={}",
        'password = "{}"',
        '{{"client_secret": "{}", "n": 1}}',
        "aws_secret_access_key = {}",
        "GET /x?token={}&page=2",
        "deploy --password {} now",
        "the staging password is {}.",
        "DB_PASSWORD_PROD={}",
        "STRIPE_KEY={}",
        "https://{}@forge.example/shop",
        "<password>{}</password>",
        "sshpass -p {} ssh host",
    ],
)
def test_credentials_in_context(template):
    assert masking.MASK.sub("", masking.mask(template.format(VALUE))) == template.format("")


@pytest.mark.parametrize("ending", ["\n-----END {0}-----\nafter", "\nafter it was cut"])
def test_private_keys_whole_or_cut_off(ending):
    label = "RSA PRIVATE" + " KEY"
    masked = masking.mask(f"-----BEGIN {label}-----\n{token('', 64)}\n{token('', 64, 'b')}" + ending.format(label))
    assert masked.startswith("[masked:private-key]\nafter")


@pytest.mark.parametrize(
    "ordinary",
    [
        "aws key rotation landed in 5be20d7c0ffee5be20d7c0ffee5be20d7c0ffee1",
        f"session {uuid.UUID(int=7)}",
        "password = form.password",
        "token = get_token(user)",
        "def login(password: str, api_key: Optional[str] = None)",
        'token = os.environ["GITHUB_TOKEN"]',
        "PASSWORD=$DB_PASSWORD and TOKEN=${{ secrets.TOKEN }}",
        "max_tokens=100000",
        "PASSWORD_FILE=/run/secrets/db and token_count = 12345678",
        "the token is refreshed hourly; the password is required",
        "https://example.com:8080/a@b and git@example.com:org/repo.git",
        "task-management-and-risk-assessment-framework-overview",
        r"grep -oP 'DB_PASSWORD=\K.*' /etc/app.env",
        r"grep -E '^API_TOKEN=[A-Za-z0-9]{32}$' .env; rg 'SECRET=\S+'",
        r"sed -n 's/^DB_PASSWORD=\(.*\)/\1/p' .env",
        r"re.search(r'PASSWORD=(?P<value>\w+)', line)",
        "grep '^DB_PASSWORD=' .env | cut -d'=' -f2",
        "--- PASS: TestLogin2 (0.01s)",
    ],
)
def test_ordinary_text_is_left_alone(ordinary):
    assert masking.mask(ordinary) == ordinary


def test_masking_twice_changes_nothing():
    once = masking.mask(f"password={VALUE} https://a:{VALUE}@h {token()}", lambda secret: "ab12")
    assert masking.mask(once) == once


@pytest.mark.parametrize(
    "piece",
    [
        "token=",
        "password: '",
        "://a:",
        "eyJ",
        "<private ",
        "curl ",
        "bearer ",
        "a",
        "-",
        "A_KEY=",
        "`<private>` ",
        "`` ` <private>",
        "[masked:a] token=abcd1234x ",
    ],
)
def test_repetitive_text_does_not_stall(piece):
    started = time.process_time()
    masking.clean(piece * (200_000 // len(piece)) + " private key")
    assert time.process_time() - started < 5


@pytest.mark.parametrize("value", [r"\Kx9.*pQ", ".*hunter2", "(a1b2c3)+"])
def test_a_password_with_odd_characters_is_no_search_pattern(value):
    assert value[:5] not in masking.mask(f"DB_PASSWORD={value} next")


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("wrap names in `<private>` tags, always", None),
        ("from `<private>` to `</private>`, as in ``x <PRIVATE> y``", None),
        ("write `<private>...</private>` there", None),
        ("```\ngrep <private> f\n```\nafter", None),
        ("`<private>` is like <private>this</private>.", "`<private>` is like ."),
        ("run `login <private>hunter</private>` first", "run `login ` first"),
        ("~~~\nkey: <private>a\nb</private>\n~~~\nafter", "~~~\nkey: \n~~~\nafter"),
        ("it`s <private>a `b` c</private> end", "it`s  end"),
        ("`a`<private>`b`</private> end", "`a` end"),
        ("<private>ends with `</private>`, then more</private> end", " end"),
        ("<private>a <private>b</private> c</private> end", " end"),
        ("<private>the `</private> tag` and more</private> end", " end"),
        ('`find("<private>")`\ntheir line\n`find("</private>")`', None),
        ("Count `grep -c <private> f` against `grep -c </private> f`. Then migrate.", "Count `grep -c "),
        ("Use `login <private> one` or `two </private>` end", "Use `login "),
        ("```\n<private>\none\n```\ntwo\n```\nthree\n</private>\n```\nend", "```\n\n```\nend"),
        ("```\n<private>\none\n```\n`grep </private> f`\n</private>\nend", "```\n\nend"),
        ("```\n<private>\none\n```", "```\n"),
        ("`a <private> one` <private>two</private> three</private> end", "`a  end"),
        ("`<private>` one</private> two</private> end", "` end"),
        ("names go in `<private>` tags, <private>one</private> end", "names go in `<private>` tags,  end"),
        ("between `<private>` and `</private>`", None),
        ("try `-p<private>word` or `word</private>` first", "try `-p` first"),
        ('try `-p<private>"word"` or `word</private>` first', "try `-p` first"),
        ("try `-p <private> word` or `word</private>` first", "try `-p ` first"),
        ("`-p<private>word` and `x</private>` and more</private> end", "`-p end"),
        ("`-p<private>word` then `grep </private> f` and more", "`-p"),
        ("```\nlogin <private>a <private>b</private> c</private>\n```\nend", "```\nlogin \n```\nend"),
        ("`login <private> a` then `grep <private> f` and `b</private>` end", "`login ` end"),
        ("`grep <private> f` finds `<private>...</private>` and `</private>`", None),
        ("`grep <private> f` finds `x <private>a</private>`", "`grep <private> f` finds `x `"),
        ("```\nnever closed <private>x", "```\nnever closed "),
    ],
)
def test_a_mention_of_the_private_tag_is_text_and_a_span_is_cut(written, stored):
    assert masking.clean(written) == (written if stored is None else stored)


def test_passwords_that_look_like_something_else():
    assert masking.mask("postgres://u:aB3/x#Y9+k2@h") == "postgres://u:[masked:password]@h"
    assert masking.mask("password: swordfish\n") == "password: [masked:credential]\n"
