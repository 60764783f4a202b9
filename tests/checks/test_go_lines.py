"""Which changed lines of Go the tests run."""

import pytest

from residents.checks.runner import Checker
from residents.domain.evidence import Watch
from residents.sandbox.command import Grants
from residents.sandbox.sandbox import open_sandbox
from residents.workspace.journal import Journal
from residents.workspace.tree import Tree
from tests.checks.toolchains import GO_MOD, go_cache, needs
from tests.support.projects import draft_of, write

pytestmark = [pytest.mark.full, needs("go")]

SIGN = "\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn -1\n\t}\n\t// not negative\n\treturn 1\n}\n"
TEST = '\n\nfunc TestSign(t *testing.T) {\n\tif %sSign(1) != %d {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
FILES = GO_MOD | {
    "lib/lib.go": "package lib" + SIGN,
    "app/app_test.go": 'package app\n\nimport (\n\t"testing"\n\n\t"example.test/shop/lib"\n)' + TEST % ("lib.", 1),
    "sub/go.mod": "module other.test/sub\n\ngo 1.19\n",
    "sub/sub.go": "package sub" + SIGN,
    "sub/sub_test.go": 'package sub\n\nimport "testing"' + TEST % ("", 2),
}
WATCH = Watch(dict.fromkeys(["lib/lib.go", "sub/sub.go"], frozenset(range(4, 10))))


@pytest.fixture
async def run(tmp_path, monkeypatch):
    tree, state = Tree(write(tmp_path / "project", FILES)), tmp_path / "state"
    (state / "scratch").mkdir(parents=True)
    grants, journal = Grants(write=(go_cache(monkeypatch),), variables=("GOCACHE",)), Journal(tree.root, state / "log")
    sandbox = await open_sandbox(tree, journal, state, state / "scratch", grants=grants, notify=print)

    async def watched(command, changes):
        checker, draft = Checker(sandbox, tree, [command], 400), draft_of(tree.root, changes)
        plain, seen = await checker.run(draft), await checker.run(draft, watch=WATCH)
        assert outcomes(seen) == outcomes(plain), seen.runs[0].output
        return seen

    yield watched
    sandbox.close()


def outcomes(evidence):
    results = evidence.results.values()
    return evidence.runs[0].complete, [(r.id, r.status, r.kind != "exit" and r.message) for r in results]


async def test_lines_are_seen_across_packages_and_modules(run):
    seen = await run("go test ./... && cd sub && go test -json", {})
    assert seen.observed.ran == dict.fromkeys(WATCH.lines, frozenset({4, 8}))
    assert seen.observed.missed == dict.fromkeys(WATCH.lines, frozenset({5}))


async def test_the_users_own_coverage_is_kept_and_read(run):
    seen = await run("go test -cover ./...; cd sub; go test -coverprofile c.out; test -s c.out", {})
    assert (seen.observed.missed, seen.runs[0].exit_code) == ({"sub/sub.go": {5}}, 0)


async def test_a_build_error_is_as_without_watching(run):
    seen = await run("go test ./...", {"lib/lib.go": FILES["lib/lib.go"].replace("-1", "absent")})
    assert [failure.path for failure in seen.failures if failure.kind == "diagnostic"] == ["lib/lib.go"]
    assert not seen.observed.missed
