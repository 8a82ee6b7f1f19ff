"""The names that a script can use, one a line. Each release keeps its list, and no later one may lose a line of it."""

import asyncio
import inspect

import typer

import cairn
from cairn.cli.main import app


def commands(name="cairn", command=None):
    command = command or typer.main.get_command(app)
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{name} ARGUMENT{number}" for number, _ in enumerate(arguments, 1))
    for option in command.params:
        if option not in arguments:
            yield from (f"{name} {spelling}" for spelling in (*option.opts, *option.secondary_opts))
    for word in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from commands(f"{name} {word}", command.get_command(None, word))


def mcp_tools():
    from cairn.mcp.server import server

    for tool in asyncio.run(server.list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} {argument}" for argument in tool.input_schema["properties"])


def settings():
    from cairn.workspace import known_settings

    return (f"setting {key}" for key in known_settings())


def python_names():
    from cairn import results

    yield from (f"python {name}" for name in cairn.__all__)
    for name, member in inspect.getmembers(cairn.Cairn):
        if not name.startswith("_"):
            yield f"python Cairn.{name}"
            arguments = inspect.signature(member).parameters if callable(member) else ()
            yield from (f"python Cairn.{name} {argument}" for argument in arguments if argument != "self")
    for name in results.__all__:
        yield f"python results.{name}"
        yield from (f"python results.{name}.{field}" for field in getattr(getattr(results, name), "_fields", ()))


def lines():
    return sorted({*commands(), *mcp_tools(), *settings(), *python_names()})
