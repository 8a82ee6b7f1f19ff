"""Run a project's or a user's own commands so that nothing they start outlives them, or us."""

# The helper process imports this package too and must start quickly, so each name is loaded when it is first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn.processes.files import open_files, openers
    from cairn.processes.keeper import Keeper, Outcome, running

__all__ = ["Keeper", "Outcome", "open_files", "openers", "running"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "files" if name in ("open_files", "openers") else "keeper"
        return getattr(import_module(f"{__name__}.{module}"), name)
