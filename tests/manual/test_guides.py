"""Each guide's commands are run in order, and must print what the guide shows. `...` stands for any text."""

import doctest
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.manual.recording import played_back, recorded_from
from tests.support.projects import write
from tests.support.scenario import on_path

CHECKOUT = Path(__file__).parents[2]
GUIDES = [*sorted(CHECKOUT.glob("docs/guides/*.md")), CHECKOUT / "docs/how-it-works.md"]
LOCAL_MODEL = "HuggingFaceTB/SmolLM3-3B"
MODELS = {"recipes": "relay", "how-it-works": "relay"}
PROGRAMS = {"editors": ["acpx", "mcp-inspector"]}
SEPARATOR = "\x1e"
VARYING = re.compile(r"\d{8}-\d{6}-\w+|[\d.]+ m?s\b|[\d,]+ tokens( in, [\d,]+ out)?")


def steps_of(text):
    """Each command of the `console` blocks, with the output that follows it."""
    blocks = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", blocks, re.MULTILINE)


def fits(shown, real):
    shown, real = (VARYING.sub("N", text).strip() for text in (shown, real))
    return doctest.OutputChecker().check_output(shown, real, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)


def outputs_of(commands, home, model, url):
    write(home, {".gitconfig": "[user]\nname = A\nemail = a@example.org\n[init]\ndefaultBranch = main\n"})
    variables = {"HOME": str(home), "PATH": on_path(home / "bin")}
    variables |= {"RESIDENTS_MODEL": model, "RESIDENTS_BASE_URL": url}
    # The subshell hands each exit status on, for `echo $?`.
    script = "".join(f"{command}\n(status=$?; printf {SEPARATOR}; exit $status)\n" for command in commands)
    options = {"cwd": CHECKOUT, "env": os.environ | variables, "stdin": subprocess.DEVNULL, "text": True}
    done = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    return done.stdout.replace(str(home), "~").split(SEPARATOR)[:-1]


@pytest.mark.full
@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_shows_what_its_commands_print_and_send(guide, tmp_path):
    if missing := [program for program in PROGRAMS.get(guide.stem, []) if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)}")
    text, source = guide.read_text(), os.environ.get("RECORD_FROM")
    steps = steps_of(text)
    with recorded_from(source, guide.stem) if source else played_back(guide.stem) as server:
        outputs = outputs_of(
            [command for command, _ in steps], tmp_path, MODELS.get(guide.stem, LOCAL_MODEL), server.url
        )
    for (command, _), output in zip(steps, outputs, strict=True):
        print(f"$ {command}\n{output}", end="")  # pytest shows this where the guide must be updated

    assert steps
    assert [command for (command, shown), real in zip(steps, outputs, strict=True) if not fits(shown, real)] == []
    for excerpt in re.findall(r"````prompt\n(.*?)````", text, re.DOTALL):
        assert any(fits(f"...{excerpt}...", call.prompt) for call in server.calls), excerpt
