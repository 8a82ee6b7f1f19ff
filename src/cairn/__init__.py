"""Memory for coding agents, kept in git refs. `__all__` and `cairn.results` are public; see docs/python.md."""

from cairn.base.errors import BusyError, CairnError, ConsentError, NotFoundError, UsageError

# Every hook runs this file, so it loads neither the API nor `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn.api.interface import Cairn
else:

    def __getattr__(name: str) -> type:
        if name != "Cairn":
            raise AttributeError(f"module 'cairn' has no attribute {name!r}")
        from cairn.api.interface import Cairn

        return Cairn


__version__ = "0.2.0"
__all__ = ["BusyError", "Cairn", "CairnError", "ConsentError", "NotFoundError", "UsageError", "__version__"]
