"""libgit2 parses the system's certificates as it is loaded, although only git itself goes to the network for cairn."""

import importlib
import os
from contextlib import suppress

# pygit2 fails to load unless one of the two exists, so it gets a directory that holds none.
_NO_CERTIFICATES = {"SSL_CERT_FILE": os.devnull, "SSL_CERT_DIR": os.path.dirname(__file__)}


def load_libgit2_without() -> None:
    """Only for a process that is cairn's alone: nothing else in it could use pygit2 over TLS afterwards."""
    usual = {name: os.environ[name] for name in _NO_CERTIFICATES if name in os.environ}
    os.environ.update(_NO_CERTIFICATES)
    try:
        with suppress(Exception):  # it is loaded again where it is needed, and any failure is reported there
            importlib.import_module("cairn.git.objects")
    finally:
        for name in _NO_CERTIFICATES:
            del os.environ[name]
        os.environ.update(usual)
