import shutil

import pytest

from tests.support import episodes
from tests.support.episodes import MARKED_PATH, MARKUP
from tests.support.scenario import command

pytestmark = [pytest.mark.full, pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")]


@pytest.fixture
def opened(tmp_path):
    """Opens the latest run's report. Any request, script error or alert fails the test."""
    faults = []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def open_report(root, **options):
            file = tmp_path / "report.html"
            assert command("report", "--repo", root, "--out", file).returncode == 0
            page = browser.new_page(offline=True, **options)
            page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))
            page.on("console", lambda line: faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.goto(file.as_uri())
            return page

        yield open_report
    assert not faults


def test_markup_in_the_task_the_paths_the_diff_and_the_output_stays_text(opened, tmp_path):
    episodes.with_markup(root := tmp_path / "project")
    page = opened(root)
    assert MARKUP in page.inner_text("h1")
    assert MARKUP in page.text_content("#evidence pre")
    assert MARKUP in page.inner_text("#change .added")
    assert MARKED_PATH in page.inner_text("#change")
    for node in page.locator(".node").all():
        node.click()
        assert page.inner_text("#drawer h2") == node.locator("b").inner_text()
        assert page.locator("img, #injected, #drawer i").count() == 0
        page.keyboard.press("Escape")
    assert page.locator("script").count() == 1


def test_the_graph_is_drawn_and_works_by_keyboard(opened, tmp_path):
    episodes.failed(root := tmp_path / "project")
    page = opened(root)
    assert page.inner_text(".verdict strong") == "Failed"
    page.wait_for_selector(".round:last-of-type svg g", state="attached")
    page.locator(".node").first.focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    drawer = page.inner_text("#drawer")
    assert all(words in drawer for words in ("Objective", "Prompt", "<<<<<<< SEARCH", "+    return a * b"))
    page.keyboard.press("Escape")
    assert page.inner_text(".node:focus b") == "calc.py"


def test_it_fits_a_phone_and_follows_the_colour_scheme(opened, tmp_path):
    episodes.with_markup(root := tmp_path / "project")
    page = opened(root, viewport={"width": 340, "height": 700}, color_scheme="dark")
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    ground = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(ground) == "rgb(21, 23, 27)"
    page.click("#theme")
    assert page.evaluate(ground) == "rgb(251, 250, 248)"
