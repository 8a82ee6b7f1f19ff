import anyio
from mcp import Client, StdioServerParameters
from sessions_support import Session
from support import SCRIPTS, texts


def test_every_tool_through_the_sdks_client(dev):
    Session(dev).ask("Add refunds to the cart page").edit().read()
    dev.remember({"money.md": "Prices are integer cents."})

    async def converse():
        server = StdioServerParameters(command=str(SCRIPTS / "cairn"), args=["mcp"], cwd=dev.path, env=dev.env)
        async with Client(server) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                assert not result.is_error, result.content
                return result.structured_content.get("result", result.structured_content)

            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {
                "resume",
                "resume_pack",
                "search",
                "related",
                "knowledge",
                "show",
                "why",
                "note",
                "tasks",
                "edit",
                "reopen",
                "checkpoint",
                "finalize",
                "capture_memory",
            }
            note = await call("note", kind="decision", text="refunds are in cents", why="floats drift")
            assert note == dev.log("decision")[0]
            await call("checkpoint", key="R42", status="blocked", message="waiting")
            await call("finalize", summary="half done")
            assert (await call("capture_memory", message="label"))["files"] == 1
            assert await call("resume") == dev.cairn("recall", "resume")
            pack = await call("resume_pack")
            assert pack == dev.json("recall", "pack")
            assert (pack["checkpoint"]["status"], pack["session_state"]["summary"]) == ("blocked", "half done")
            assert sorted(texts(await call("search", query="cents?"))) == [
                "money.md: Prices are integer cents.",
                "refunds are in cents",
            ]
            failure = await client.call_tool("note", {"kind": "done", "text": "ffff"})
            assert failure.is_error and "no note has the id" in failure.content[0].text

    anyio.run(converse)


def test_a_story_is_not_much_longer_than_as_text(dev):
    session = Session(dev)
    for number in range(30):
        session.ask(f"Change page {number} " + "carefully " * 20).edit(f"page{number}.py").reply("It is done. " * 20)
    session.read()

    async def converse():
        server = StdioServerParameters(command=str(SCRIPTS / "cairn"), args=["mcp"], cwd=dev.path, env=dev.env)
        async with Client(server) as client:
            return await client.call_tool("show", {"id": "s1"})

    result = anyio.run(converse)
    assert len(result.content[0].text.encode()) < 11_000
    assert dev.json("show", result.structured_content["steps"][0]["id"])["text"].startswith("Change page 0")
