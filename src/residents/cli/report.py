"""The work of `report`, `export` and `verify`."""

from pathlib import Path

from typer import Exit

from residents.app.history.episodes import Reverification, episode, package, reverify, save_report
from residents.app.history.history import History
from residents.app.interruption import until_interrupted
from residents.cli.options import Flags
from residents.cli.plain import printable, say_json
from residents.cli.progress import Progress
from residents.cli.summary import show_verdict
from residents.cli.terminal import err, open_project, say
from residents.domain.wording import listed
from residents.report.change import adds_masks
from residents.report.markdown import markdown
from residents.report.package import AlteredError, Package
from residents.report.page.render import page


def report(repo: Path, name: str | None, out: Path | None, as_markdown: bool) -> None:
    project = open_project(repo)
    history = History.of(project, name)
    text = (markdown if as_markdown else page)(episode(project, history))
    if as_markdown and not out:
        print(printable(text), end="")
    else:
        say(str(save_report(history, text, out)))


def export(repo: Path, name: str | None, out: Path) -> None:
    project = open_project(repo)
    made = package(project, History.of(project, name))
    made.write(out)
    say(f"Exported run {made.episode.manifest.run} to {out}. It holds prompts and code; secrets are masked.")
    if adds_masks(made.patch):
        say("The patch adds text that is masked as a secret, so it may not verify elsewhere.", "yellow", err)
    if withheld := [file.path for file in made.episode.entropy.files if file.is_withheld]:
        say(f"The patch leaves out {listed(withheld)}, for the secrets in it.", "yellow", err)


def verify(repo: Path, folder: Path, flags: Flags, as_json: bool) -> None:
    try:
        given = Package.read(folder)
        with Progress() as progress:
            reverified = until_interrupted(reverify(open_project(repo), given, flags, progress))
    except AlteredError as error:
        if as_json:
            say_json({"confirmed": False, "claimed": None, "outcome": None, "reason": str(error), "notes": []})
        say(f"Not confirmed. {error}", "red", err)
        raise Exit(1) from None
    verdict, claimed = reverified.verdict, reverified.claimed
    if as_json:
        seen = {
            "outcome": verdict and verdict.outcome,
            "reason": verdict.reason if verdict else _conclusion(reverified),
        }
        say_json({"confirmed": reverified.is_confirmed, "claimed": claimed, **seen, "notes": reverified.notes})
    else:
        if verdict:
            show_verdict(verdict)
        for note in reverified.notes:
            say(note, "yellow")
        say(f"\n{_conclusion(reverified)}", "bold")
    raise Exit(claimed.exit_code() if claimed and reverified.is_confirmed else 1)


def _conclusion(reverified: Reverification) -> str:
    claim = f"the package says {reverified.claimed or 'that its run had no verdict'}"
    if not reverified.verdict:
        return f"Its files are unaltered, and {claim}. It has no patch, so no check was run."
    word = "Confirmed" if reverified.is_confirmed else "Not confirmed"
    return f"{word}: its files are unaltered, {claim}, and here the checks give {reverified.verdict.outcome}."
