import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

from residents.episode.objects import digest_of
from residents.report.package import schema
from tests.support import episodes
from tests.support.projects import contents, git, repository
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, command, json_of, play

pytestmark = pytest.mark.full

RECORDS = ("actions", "tools", "context", "verification", "attribution", "interventions", "entropy", "outcome")
KEY = "sk-live-0123456789abcdefghijklmn"


def exported(root):
    assert command("export", "--repo", root, "--out", root.parent / "package").returncode == 0
    git(root.parent, "clone", "-q", root, "fresh")
    return root.parent / "package", root.parent / "fresh"


def record(package, name):
    return json.loads((package / f"{name}.json").read_text())


def forge(package, name, old, new):
    """With its sum in the manifest made to fit."""
    data = (package / name).read_bytes()
    assert old in data
    (package / name).write_bytes(data.replace(old, new))
    manifest = record(package, "manifest")
    manifest["files"][name] = digest_of((package / name).read_bytes())
    (package / "manifest.json").write_text(json.dumps(manifest))


@pytest.fixture
def sound(tmp_path):
    episodes.verified(tmp_path / "project")
    return exported(tmp_path / "project")


def test_a_package_fits_its_schema_and_verifies_in_a_fresh_checkout(sound):
    package, fresh = sound
    jsonschema.validate({name: record(package, name) for name in ("manifest", "task", *RECORDS)}, schema())
    (proof,) = record(package, "verification")["proofs"]
    assert (proof["id"], proof["before"], proof["after"]) == ("test_calc.py::Tests::test_add", "failed", "passed")
    call = record(package, "context")[-1]
    assert (call["actor"], call["reply"]) == ("calc.py", FIX_ADD)
    assert call["why"] and "return a - b" in call["conversation"][-1]
    before, done = contents(fresh), command("verify", package, "--repo", fresh, "--json")
    assert (done.returncode, json_of(done)["outcome"], contents(fresh)) == (0, "autonomous_verified_success", before)
    git(fresh, "apply", package / "patch.diff")
    assert "holds the change already" in command("verify", package, "--repo", fresh).err


def test_no_change_to_a_package_passes(sound, tmp_path):
    original, fresh = sound

    def verdict_on(alter):
        package = Path(shutil.copytree(original, tmp_path / "altered", dirs_exist_ok=True))
        alter(package)
        done = command("verify", package, "--repo", fresh)
        return done.returncode, done.err

    one_byte = (original / "patch.diff").read_bytes().replace(b"a + b", b"a * b")
    for alter, status, said in [
        (lambda package: (package / "patch.diff").write_bytes(one_byte), 1, "since the export: patch.diff"),
        (lambda package: (package / "tools.json").unlink(), 1, "since the export: tools.json"),
        (lambda package: forge(package, "patch.diff", b"a + b", b"a * b"), 1, "does not give calc.py"),
        (lambda package: forge(package, "entropy.json", b'"calc.py"', b'"../calc.py"'), 1, "no plain path"),
        (lambda package: forge(package, "task.json", b"-m unittest", b"; rm -rf ~"), 2, "was not run"),
        (lambda package: (package / "manifest.json").write_text('{"format": 2}'), 2, "format 2; this version reads 1"),
    ]:
        found = verdict_on(alter)
        assert found[0] == status and said in found[1], found


def test_a_claim_that_the_checks_do_not_bear_out_is_not_confirmed(tmp_path):
    episodes.execute(root := repository(tmp_path / "project", CALCULATOR), "echo >> calc.py", "--check", UNITTEST)
    package, fresh = exported(root)
    forge(package, "outcome.json", b'"failed"', b'"autonomous_verified_success"')
    done = command("verify", package, "--repo", fresh)
    assert done.returncode == 1
    assert "Not confirmed" in done.out


def test_secrets_are_masked_everywhere_and_the_patch_still_verifies(tmp_path):
    files = {**CALCULATOR, "calc.py": f'KEY = "{KEY}"\n{CALCULATOR["calc.py"]}'}
    play(
        root := repository(tmp_path / "project", files),
        f"Fix the tests. Use {KEY}.",
        {"calc.py": FIX_ADD},
        files=["calc.py"],
    )
    package, fresh = exported(root)
    command("report", "--repo", root, "--out", tmp_path / "page.html")
    assert not [file for file in [*package.iterdir(), tmp_path / "page.html"] if KEY in file.read_text()]
    assert "[secret-" in (package / "patch.diff").read_text()
    assert command("verify", package, "--repo", fresh).returncode == 0


def test_moves_binary_files_and_modes_travel_but_a_file_of_secrets_does_not(tmp_path):
    root = repository(tmp_path / "project", {**CALCULATOR, "old.txt": b"one\r\n", "gone é.txt": "x\n"})
    script = (
        "sed -i.bak 's/a - b/a + b/' calc.py; rm *.bak gone*; mv old.txt new.txt; printf '\\0\\377' > b; chmod +x b"
    )
    episodes.execute(root, f"{script}; echo word | tr w W > .env", "--check", UNITTEST)
    package, fresh = exported(root)
    assert not [file for file in package.iterdir() if "Word" in file.read_text()]
    done = command("verify", package, "--repo", fresh)
    assert done.returncode == 0, done.err
    assert "leaves out .env" in done.out


def test_export_never_writes_over_other_files(sound, tmp_path):
    assert "other than an exported run" in command("export", "--repo", tmp_path / "project", "--out", sound[1]).err
    assert command("export", "--repo", tmp_path / "project", "--out", sound[0]).returncode == 0


def test_a_secret_stays_masked_when_its_source_is_gone(tmp_path):
    root = repository(tmp_path / "project", CALCULATOR)
    (root / ".env").write_text("DB_PASSWORD=hunter2hunter2\n")
    script = "cp .env old.txt; rm .env; echo $PAT > new.txt"
    episodes.execute(root, script, "--allow-env", "PAT", env=os.environ | {"PAT": "Zq81kfjw0PLm"})
    package, _ = exported(root)
    told = command("show", "--repo", root).out + "".join(file.read_text() for file in package.iterdir())
    assert "old.txt" in told
    assert "hunter2" not in told and "Zq81" not in told


def test_the_patch_of_a_sub_folder_verifies_there_and_applies_at_the_top(tmp_path):
    top = repository(tmp_path / "top", {f"s/{path}": text for path, text in {**CALCULATOR, "a": "a"}.items()})
    episodes.execute(top / "s", "sed -i.bak 's/a - b/a + b/' calc.py; rm *.bak; mv a b", "--check", UNITTEST)
    package = tmp_path / "package"
    command("export", "--repo", top / "s", "--out", package)
    command("undo", "--repo", top / "s")
    assert "its folder s/" in command("verify", package, "--repo", top).err
    assert command("verify", package, "--repo", top / "s").returncode == 0
    git(top, "apply", package / "patch.diff")
    assert "a + b" in (top / "s/calc.py").read_text()


def test_a_report_replaces_only_a_report(sound):
    root = sound[0].parent / "project"
    assert "is no report" in command("report", "--repo", root, "--out", root / "calc.py").err
    for flags in (["--markdown"], [], []):
        assert command("report", "--repo", root, "--out", root / "report", *flags).returncode == 0
