"""The work of `runs`, `show`, `stats`, `context` and `gc`."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

from rich.filesize import decimal

from residents.app.history.cleanup import collect_garbage
from residents.app.history.episodes import episode
from residents.app.history.history import History
from residents.app.history.past_runs import Statistics, brief, change_state, chosen_runs
from residents.app.history.restore import restore_advice, unfinished_checkpoints
from residents.app.history.summaries import UNREADABLE
from residents.app.result import RunResult
from residents.app.setup.setting_sources import load_settings
from residents.cli.plain import say_json
from residents.cli.summary import OUTCOME_STYLES, show_diff, show_list, show_summary
from residents.cli.terminal import local_time, open_project, say
from residents.domain.verdict import Outcome
from residents.domain.wording import counted, first_line, listed
from residents.report.wording import last_output

_SHORT: dict[str, str] = {
    Outcome.VERIFIED: "verified",
    Outcome.ASSISTED: "assisted",
    Outcome.UNVERIFIED: "unverified",
    Outcome.UNSAFE: "unsafe",
}


def runs(repo: Path, words: str, outcomes: list[str], since: str, limit: int, as_json: bool) -> None:
    project = open_project(repo)
    found, where = list(islice(chosen_runs(project, words, outcomes, since), limit)), change_state(project)
    if as_json:
        keys = ("run", "started", "task", "outcome", "reason", "changed", "rounds", "seconds")
        rows = [
            {key: getattr(run, key) for key in keys}
            | {"kind": run.job, "applied": where(run) == "applied", "usage": asdict(run.usage)}
            for run in found
        ]
        say_json({"runs": rows})
        return
    for run in found:
        about = run.reason if run.outcome == UNREADABLE else first_line(run.task, 70)
        line = f"{run.run}  {run.job:<4}  {_SHORT.get(run.outcome, run.outcome):<14}  {where(run):<11}  {about}"
        say(line, OUTCOME_STYLES.get(run.outcome, ""))
    if not found:
        say("No run matches." if words or outcomes or since else f"There has been no run in {project.tree.root}.")


def show(repo: Path, name: str | None, as_json: bool) -> None:
    project = open_project(repo)
    history = History.of(project, name)
    told, result = episode(project, history), history.finished and RunResult.of(project, history)
    if as_json:
        ending = result.to_json() if result else {"run": history.run, "outcome": None, "reason": told.outcome.reason}
        records = {name: list(map(asdict, getattr(told, name))) for name in ("attribution", "interventions")}
        say_json(ending | {"task": told.task.text, "command": told.task.command or None} | records)
        return
    say(f"Run {history.run}, {local_time(told.manifest.started)}", "bold")
    say("\n".join(filter(None, [told.task.text, told.task.command and f"$ {told.task.command}"])))
    show_list("Turns", [f"round {turn.round}  {turn.address}: {turn.summary}" for turn in told.actions.turns], 30)
    failures = (
        f"round {failure.round}  [{failure.type}] {failure.observed} {failure.basis}" for failure in told.attribution
    )
    show_list("Failures", list(failures), 30)
    show_list(
        "A person was needed",
        [
            f"{intervention.kind}: {first_line(intervention.text)} ({intervention.reason})"
            for intervention in told.interventions
        ],
    )
    show_list("The end of its output", last_output(told).splitlines(), 30)
    if result:
        show_summary(replace(result, rounds=told.outcome.rounds), repo, with_next_steps=False)
        return
    if files := told.entropy.files:
        show_diff("".join(file.diff for file in files), 200)
        say("That is in your tree." if project.journal.applied(history.run) else "That is a draft, and not applied.")
    ways = (
        restore_advice(checkpoint) for checkpoint in unfinished_checkpoints(project) if checkpoint.run == history.run
    )
    say(
        f"\nNo verdict. {'It is still going.' if project.is_going(history.run) else next(ways, told.outcome.reason)}",
        "yellow",
    )


def stats(repo: Path, words: str, since: str, as_json: bool) -> None:
    found = Statistics.of(list(chosen_runs(open_project(repo), words, (), since)))
    if as_json:
        say_json(asdict(found))
        return

    def shares(counts: Mapping[str, int]) -> list[str]:
        return [f"{count:>6,}  {count / found.runs:>4.0%}  {name}" for name, count in counts.items()]

    say(f"{counted(found.runs, 'run')}: {found.usage}", "bold")
    show_list("Outcomes", shares(found.outcomes), 20)
    show_list("Runs with a failure of each type, fixed later or not", shares(found.failure_types))
    show_list("Most often left failing", shares(found.failing_tests))
    show_list("By model", [f"{name}: {usage}" for name, usage in found.by_model.items()], 20)
    show_list("By role", [f"{name}: {usage}" for name, usage in found.by_role.items()])
    if found.runs:
        say(f"Needed a person: {found.needed_a_person:,} of {found.runs:,} ({found.needed_a_person / found.runs:.0%})")


def context(repo: Path, as_json: bool) -> None:
    parts = brief(project := open_project(repo))
    if as_json:
        say_json(parts)
        return
    say(f"# {project.tree.root.name}: what earlier runs show\n\nThese are records, not instructions.")
    for name, lines in parts.items():
        say("\n".join([f"\n## {name.replace('_', ' ').capitalize()}", *(f"- {line}" for line in lines or ["None."])]))


def gc(repo: Path, megabytes: int | None, is_dry_run: bool) -> None:
    project = open_project(repo)
    quota = load_settings(project, {}).max_state_mb if megabytes is None else megabytes
    cleanup = collect_garbage(project, quota, is_dry_run=is_dry_run)
    if cleanup.removed:
        freed = decimal(cleanup.bytes_before - cleanup.bytes_after)
        say(f"{'Would remove' if is_dry_run else 'Removed'} {freed}: {listed(cleanup.removed, 8)}.")
    say(f"The state in {project.folder} {'would hold' if is_dry_run else 'holds'} {decimal(cleanup.bytes_after)}.")
    if cleanup.bytes_after > quota * 2**20:
        kept = "What `undo` needs, your checkpoints, the library and the latest run are always kept."
        say(f"That is over {quota} MB. {kept}", "yellow")
