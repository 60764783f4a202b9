import pytest

from residents.domain.errors import ResidentsError
from residents.domain.verdict import Outcome
from residents.episode.events import Noted
from tests.support.library import add, ask, cite, last_said, put
from tests.support.projects import contents, write
from tests.support.scenario import command, json_of
from tests.support.server import ScriptedServer
from tests.support.web import WebServer

GUIDE = {
    "index.md": "# Courier\n\nParcels are sent with [retries](deep/policy.md).\n",
    "deep/policy.md": "# Policy\n\n## Giving up\n\nA delivery is attempted **seven** times,\nand then returned.\n",
    "weights.rst": "Weights\n=======\n\nThe heaviest parcel has 31 kilograms.\n",
    "zones.html": "<title>Zones</title><script>var hidden;</script><p>Islands are in zone&nbsp;<b>four</b> always.",
}


def pdf_of(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    font = "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{body}\nendobj\n" for number, body in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\nstartxref\n0\n%%EOF\n".encode()


@pytest.fixture
def repo(tmp_path):
    repo = write(tmp_path / "repo", {"main.py": "print(1)\n"})
    add(repo, write(tmp_path / "guide", {**GUIDE, "fees.pdf": pdf_of("Insurance costs nine coins a parcel")}))
    return repo


def test_the_commands_of_the_contract(tmp_path):
    repo, guide = write(tmp_path / "repo", {"main.py": "print(1)\n"}), write(tmp_path / "guide", GUIDE)
    before = contents(tmp_path)
    assert "docs:courier" in command("library", "add", guide, "--repo", repo, "--name", "courier").out
    with ScriptedServer(lambda _: "The heaviest parcel has 31 kilograms.") as server:
        flags = ["--repo", repo, "--to", "docs:courier", "--model", "m", "--base-url", server.url, "--json"]
        done = command("ask", "How heavy may a parcel be?", *flags)
    assert (done.returncode, json_of(done)["outcome"]) == (0, "answered")
    assert json_of(done)["evidence"] == ["weights.rst:1"]
    assert [(call.role, call.address) for call in server.calls] == [("resident", "docs:courier")]
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("question", "page", "words", "source"),
    [
        ("How often is a delivery attempted?", "deep/policy.md", "attempted seven times, and then", "deep/policy.md:5"),
        ("The heaviest parcel?", "a wrong name", "has 31 kilograms", "weights.rst:4"),
        ("Which zone has islands?", "zones.html", "Islands are in zone four", "zones.html"),
        ("What does insurance cost?", "fees.pdf#page=1", "costs nine coins", "fees.pdf#page=1"),
    ],
)
def test_a_citation_is_found_in_each_format(repo, question, page, words, source):
    result, calls = ask(repo, "docs:guide", question, f"So it is. {cite(page, words)}")
    assert (result.outcome, result.verdict.evidence) == (Outcome.ANSWERED, (source,))
    assert words.split()[-1] in calls[0].prompt
    assert "var hidden" not in calls[0].prompt


def test_a_made_up_citation_is_sent_back_and_never_becomes_a_source(repo):
    lie = f"Ninety. {cite('weights.rst', 'The heaviest parcel has 90 kilograms')}"
    result, calls = ask(repo, "docs:guide", "The heaviest parcel?", lie, lie, lie)
    assert "No page has these words" in last_said(calls[1])
    assert (result.outcome, result.verdict.evidence) == (Outcome.FAILED, ())
    assert "cites no source" in result.answer


@pytest.mark.parametrize(
    "reply",
    [
        "The heaviest parcel has 32 kilograms.",
        f"31, in gold. {cite('weights.rst', '31 kilograms')} {cite('weights.rst', 'always in gold')}",
        "weights.rst does not say how heavy the heaviest parcel is.",
    ],
)
def test_an_answer_that_the_pages_do_not_bear_out_is_no_answer(repo, reply):
    assert ask(repo, "docs:guide", "The heaviest parcel?", reply, reply, reply)[0].outcome is Outcome.FAILED


@pytest.mark.parametrize(
    ("question", "words", "line"), [("The new API?", "30 days", 7), ("保存期间", "保存期间是三十", 11)]
)
def test_a_short_citation_is_placed_where_it_was_read(repo, tmp_path, question, words, line):
    text = "# Old\n\nKept for 30 days.\n\n# New API\n\nKept for 30 days.\n\n# 中文\n\n保存期间是三十天。\n"
    add(repo, write(tmp_path / "terms", {"a.md": text}))
    assert ask(repo, "docs:terms", question, cite("a.md", words))[0].verdict.evidence == (f"a.md:{line}",)


def test_it_says_that_it_found_nothing(repo):
    result, _ = put(repo, "ask", "Who won the cup?", ["guide"], {"docs:guide": "NOTHING HERE"})
    assert (result.outcome, result.answer) == (Outcome.FAILED, "")
    assert "docs:guide found nothing" in result.verdict.reason


def test_links_are_followed_only_within_the_folder(repo, tmp_path):
    (tmp_path / "outside.md").write_text("The combination is 4711.")
    (tmp_path / "guide" / "link.md").symlink_to(tmp_path / "outside.md")
    looks = '<read page="deep/policy"/><read page="../outside.md"/><read page="link.md"/>'
    _, calls = ask(repo, "docs:guide", "Courier?", looks, "<search>combination</search>", "NOTHING HERE")
    assert "**seven**" in last_said(calls[1])
    assert last_said(calls[1]).count("is not one of your pages") == 2
    assert "4711" not in calls[2].prompt


def test_an_edited_page_is_read_again_and_a_lost_folder_is_told(repo, tmp_path):
    write(tmp_path / "guide", {"weights.rst": "The heaviest parcel has 45 kilograms.\n"})
    assert "45 kilograms" in ask(repo, "docs:guide", "The heaviest parcel?", "NOTHING HERE")[1][0].prompt
    (tmp_path / "guide").rename(tmp_path / "moved")
    result, calls = ask(repo, "docs:guide", "The heaviest parcel?")
    assert (result.outcome, calls) == (Outcome.FAILED, [])
    assert "guide is not there" in result.verdict.reason


def test_a_broken_document_costs_only_itself(repo, tmp_path):
    heard, files = [], {"a.md": "Fine words.", "b.pdf": b"%PDF-1.4 torn", "c.txt": b"\0\1\2\0\0\3\0"}
    add(repo, write(tmp_path / "mixed", files), heard=heard)
    (warning,) = [event.text for event in heard if isinstance(event, Noted)]
    assert "leaves out 2 documents" in warning
    with pytest.raises(ResidentsError, match="holds no document"):
        add(repo, write(tmp_path / "none", {"a.png": b"\0"}))


@pytest.mark.parametrize(
    ("reply", "answer"),
    [("The heaviest parcel has 31 kilograms.", "The heaviest"), ("Elephants weigh tonnes.", "The nearest passage:")],
)
def test_a_small_models_words_stand_only_where_the_page_bears_them_out(repo, reply, answer):
    result, _ = ask(repo, "docs:guide", "What is the heaviest parcel?", reply, policy="strict")
    assert result.answer.startswith(answer)
    assert "31 kilograms.  (weights.rst:" in result.answer


def test_a_small_model_is_not_shown_what_has_no_bearing(repo):
    result, calls = ask(repo, "docs:guide", "Which football team won the parcel cup final?", policy="strict")
    assert (result.outcome, calls) == (Outcome.FAILED, [])


def test_a_package_is_read_at_the_version_that_is_installed_now(repo):
    def install(version, default):
        source = f'raise SystemExit\n\n\ndef send():\n    """Waits {default} seconds by default."""\n    body = 1\n'
        metadata = f"Metadata-Version: 2.1\nName: courier\nVersion: {version}\n\nSends parcels."
        record = "courier/__init__.py,,\ncourier-1.dist-info/METADATA,,\n"
        files = {"courier/__init__.py": source, "courier-1.dist-info/METADATA": metadata}
        write(repo / ".venv/lib/python3.11/site-packages", {**files, "courier-1.dist-info/RECORD": record})

    install("1.0", 5)
    add(repo, "courier", kind="package")
    install("2.0", 30)
    result, calls = ask(
        repo, "docs:courier", "How long does send wait?", cite("courier/__init__.py", "Waits 30 seconds")
    )
    assert result.verdict.evidence == ("courier 2.0 courier/__init__.py:5",)
    assert "body = 1" not in calls[0].prompt
    with pytest.raises(ResidentsError, match="not installed"):
        add(repo, "no-such-package", kind="package")


def test_a_site_is_read_only_under_its_address(repo, monkeypatch):
    with WebServer(lambda _: "Elsewhere.") as other:
        links = ["fees", "../admin/", "%2e%2e/admin/", "private/a", "away", "fees?delete=1", f"{other.url}/docs/"]
        pages = {
            "/robots.txt": (200, "User-agent: *\nDisallow: /docs/private/\n"),
            "/docs/": "<h1>Start</h1>" + "".join(f'<a href="{link}">link</a>' for link in links),
            "/docs/fees": "<h1>Fees</h1><p>Insurance costs nine coins.</p>",
            "/docs/away": (302, "", {"Location": f"{other.url}/docs/"}),
        }
        with WebServer(lambda hit: pages.get(hit.path, (404, ""))) as site:
            add(repo, f"{site.url}/docs/", "site")
    assert other.hits == []
    assert {hit.path for hit in site.hits} == set(pages)
    assert not any(hit.query for hit in site.hits)
    monkeypatch.setattr("residents.families.docs.site._WEEK", 1)
    result, _ = ask(repo, "docs:site", "What does insurance cost?", cite("fees", "Insurance costs nine coins"))
    assert result.verdict.evidence == (f"{site.url}/docs/fees",)
    assert "answers from its older copy" in result.warnings[0]
