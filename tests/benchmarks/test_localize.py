import json

import pytest

from benchmarks import localize
from tests.support.projects import git, repository, write

FILES = {
    "shop/cart.py": "def add_item(cart, item):\n    cart.append(item)\n",
    "shop/tax.py": "def with_tax(amount):\n    return amount * 1.2\n",
    "tests/test_tax.py": "def test_with_tax():\n    assert with_tax(1)\n",
}


def row(project, commit, text, *paths):
    patch = "".join(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n" for path in paths)
    patch += "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+b\n"
    return {"instance_id": text, "repo": project, "base_commit": commit, "problem_statement": text, "patch": patch}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(rows, *options):
        (tmp_path / "issues.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        monkeypatch.setattr("sys.argv", ["localize", str(tmp_path / "issues.jsonl"), *map(str, options)])
        localize.main()
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


def test_published_rows_are_ranked_at_their_commits_and_the_checkouts_stay_as_they_are(tmp_path, run):
    shop, stall = (repository(tmp_path / "checkouts" / name, FILES) for name in ("acme__shop", "stall"))
    old, other = (git(root, "rev-parse", "HEAD").strip() for root in (shop, stall))
    git(shop, "mv", "shop/tax.py", "shop/levy.py")
    git(shop, "commit", "-qm", "Move")
    new = git(shop, "rev-parse", "HEAD").strip()
    write(shop, {"shop/cart.py": "unsaved\n"})
    rows = [
        row("acme/shop", old, "with_tax is off", "shop/tax.py"),
        row("acme/shop", new, "with_tax rounds badly", "shop/levy.py"),
        row("acme/stall", other, "add_item should call with_tax", "shop/cart.py", "shop/tax.py"),
        row("acme/stall", other, "nothing here matches", "shop/cart.py"),
        row("acme/stall", other, "only a new file"),
    ]
    lines = run(rows, "--checkouts", tmp_path / "checkouts")
    start = lines.index("Among .py files that are not tests (4) Acc@1 Acc@3 Acc@5 Acc@10 MRR")
    assert lines[start + 4] == "shipped weights (in-sample if fitted on these) 50.0 75.0 75.0 75.0 0.625"
    assert lines[start + 2].startswith("held out: each project in turn")
    assert "Fixes of several files, among .py non-tests (1) Acc@1 Acc@3 Acc@5 Acc@10 MRR" in lines
    assert (git(shop, "rev-parse", "HEAD").strip(), git(shop, "status", "--short")) == (new, " M shop/cart.py\n")


def test_what_is_missing_is_named(tmp_path, run):
    rows = [row("acme/shop", "0" * 40, "with_tax is off", "shop/tax.py")]
    with pytest.raises(SystemExit, match="--checkouts"):
        run(rows)
    with pytest.raises(SystemExit, match="Clone acme/shop"):
        run(rows, "--checkouts", tmp_path)
    repository(tmp_path / "shop", FILES)
    with pytest.raises(SystemExit, match="0" * 40):
        run(rows, "--checkouts", tmp_path)
    with pytest.raises(SystemExit, match="lacks 'archive'"):
        run([{}])
