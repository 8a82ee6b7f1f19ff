"""Transcript records for the hosts' readers."""

import json

from support import FIXTURES

_ODD = (None, True, -1, 1.5, "", "x\ud800\0", [], [None], [{}], {}, {"type": []})


def load(name, clone=None):
    """A fixture's records, as if they had been written in the clone."""
    content = (FIXTURES / name).read_text()
    return [
        json.loads(line)
        for line in content.replace("/home/dev/shop", str(clone.path) if clone else "/shop").splitlines()
    ]


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def _variants(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        deeper = _variants(member) if isinstance(member, dict | list) else ()
        for other in (*_ODD, *deeper):
            changed = value.copy()
            changed[key] = other
            yield changed


def read_every_damaged_form(host, records):
    """Put each wrong type in each place in turn. The steps must keep their types, and the context be JSON."""
    context = {}
    for number, record in enumerate(records):
        saved = json.dumps(context)
        for variant in _variants(record):
            damaged = json.loads(saved)
            for each in (variant, *records[number + 1 : number + 4]):
                for step in host.read(each, damaged) or ():
                    words = (step.id, step.text, step.output, *step.paths, *(text for text, _ in step.tasks))
                    assert all(isinstance(word, str) for word in words), variant
            json.dumps(damaged)
        assert host.read(record, context) is not None
