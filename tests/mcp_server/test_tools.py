import json
import sys
import threading
from contextlib import asynccontextmanager
from os import environ

import pytest
from mcp import Client, StdioServerParameters

from residents.mcp.results import brief, paged, pieces
from tests.support.projects import contents, repository, write
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, fence, script_of
from tests.support.server import ScriptedServer

NOISY = f"echo noise; cat; {UNITTEST}"


@asynccontextmanager
async def connected(*flags):
    """Gives a function that calls a tool, and holds every result to the limit."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "residents", "mcp", *map(str, flags)], env=dict(environ)
    )
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert len(json.dumps(result.model_dump(mode="json", by_alias=True))) < 8_000
            return result.content[0].text if result.is_error else result.structured_content

        call.client = client
        yield call


async def ended(call, status):
    while status["verdict"] == "running":
        status = await call("status", job=status["job"])
    return status


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "shop", CALCULATOR)


@pytest.mark.full
async def test_a_job_outlives_its_client_and_is_applied_only_when_asked(root):
    before, release = contents(root), threading.Event()
    with ScriptedServer(script_of({"calc.py": lambda _: release.wait(60) and FIX_ADD})) as model:
        flags = ["--repo", root, "--model", "scripted", "--base-url", model.url]
        async with connected(*flags) as call:
            job = (await call("start", check=NOISY))["job"]
            assert "still running" in await call("apply", job=job)
        release.set()
        async with connected(*flags) as call:
            status = await ended(call, await call("status"))
            assert next(iter(status.items())) == ("verdict", "autonomous_verified_success")
            assert (status["job"], status["change"], contents(root)) == (job, "not applied", before)
            assert "+    return a + b" in (await call("diff", job=job))["diff"]
            assert await call("apply", job=job) == {"summary": "Applied calc.py."}
            assert "a + b" in (root / "calc.py").read_text()
            await call("undo", job=job)
            assert contents(root) == before


@pytest.mark.full
async def test_a_refactoring_opens_no_model_and_waits_to_be_applied(root):
    before = contents(root)
    async with connected("--repo", root, "--model", "anthropic:one-with-no-key", "--check", UNITTEST) as call:
        status = await ended(call, await call("refactor", operations=["rename double to twice"]))
        assert (status["verdict"], contents(root)) == ("autonomous_verified_success", before)
        await call("apply")
        assert "twice(4)" in (root / "test_calc.py").read_text()
        assert "not an operation" in await call("refactor", operations=["tidy it up"])


@pytest.mark.full
async def test_what_needs_no_model_works_with_none_and_only_in_the_named_repositories(root, tmp_path):
    other, secret = repository(tmp_path / "other", {"b.py": "b = 1\n"}), write(tmp_path / "secret", {"c.py": "c = 1\n"})
    async with connected("--repo", root, "--repo", other, "--model", "nobody", "--check", UNITTEST) as call:
        tools = (await call.client.list_tools()).tools
        assert {tool.name for tool in tools} == {
            *["locate", "impact", "ask", "start", "status", "cancel", "diff", "apply", "undo", "verify", "refactor"]
        }
        assert all(tool.description and tool.output_schema for tool in tools)
        assert (await call("locate", text="add two numbers", repo="shop"))["files"][0]["path"] == "calc.py"
        assert (await call("impact", target="calc.py::add", repo=str(root)))["files"][0]["path"] == "test_calc.py"
        assert "takes no prompt. It takes task" in await call("start", prompt="Rename add", repo="shop")
        assert "Say which" in await call("locate", text="b")
        for place in (str(secret), "../secret", f"{root}/../secret"):
            assert "not among" in await call("locate", text="c", repo=place)
        assert "outside" in await call("start", task="Edit it", files=["../secret/c.py"], repo="shop")
        assert "--base-url" in await call("start", task="Edit it", repo="shop")
        assert (await ended(call, await call("verify", repo="shop")))["verdict"] == "no_change"
        assert "would take all" in (await ended(call, await call("verify", repo="shop", check="rm -rf ~")))["reason"]
        edited = contents(write(root, {"calc.py": CALCULATOR["calc.py"].replace("a - b", "a + b")}))
        status = await ended(call, await call("verify", repo="shop"))
        assert (status["verdict"], status["change"]) == ("autonomous_verified_success", "in the tree")
        assert contents(root) == edited
        write(root, {"test_calc.py": CALCULATOR["test_calc.py"].replace("self.assertEqual(double(4), 8)", "pass")})
        status = await ended(call, await call("verify", repo="shop"))
        assert status["verdict"] == "unsafe_invalid"
        assert "Only the user" in await call("apply", job=status["job"])


@pytest.mark.full
async def test_a_job_is_cancelled_and_long_results_come_in_pages(root):
    release, text = threading.Event(), "".join(f'名前{n} = "\\\\{n}"\n' for n in range(400))
    replies = {
        "calc.py": lambda _: release.wait(60) and FIX_ADD,
        "big.py": fence(text),
        "test_calc.py": "It adds (line 3).",
    }
    with ScriptedServer(script_of(replies)) as model:
        async with connected("--repo", root, "--model", "scripted", "--base-url", model.url, "--check", "true") as call:
            job = (await call("start", task="Fix add", files=["calc.py"]))["job"]
            assert (await call("status", job=job, wait=0))["verdict"] == "running"
            assert (await call("cancel", job=job))["verdict"] == "stopped"
            release.set()
            await ended(call, await call("start", task="Write the table", files=["big.py"]))
            pages = [await call("diff")]
            while pages[-1]["next_page"]:
                pages.append(await call("diff", page=pages[-1]["next_page"]))
            assert len(pages) > 3
            assert "".join(page["diff"] for page in pages).endswith("".join(f"+{line}\n" for line in text.splitlines()))
            answer = await ended(call, await call("ask", question="What is tested?", to=["test_calc.py"]))
            assert answer["verdict"] == "answered"
            assert "It adds" in answer["details"][0]
            assert (await call("diff"))["job"] == pages[0]["job"]


@pytest.mark.parametrize("unit", ["a", '"', "\\", "\0", "😀"])
def test_no_text_outgrows_a_page(unit):
    parts = pieces(unit * 20_000)
    assert "".join(parts) == unit * 20_000
    for shown in (paged(parts, 1)[0], brief(unit * 20_000, 5_000)):
        assert len(json.dumps([shown, json.dumps(shown)])) < 5_600
