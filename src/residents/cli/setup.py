"""The commands of the first hour: init, trust, doctor and plan."""

from dataclasses import asdict
from pathlib import Path

from rich.prompt import IntPrompt
from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.request import new_request
from residents.app.run.preview import Preview, preview
from residents.app.setup.doctor import DoctorResult, examine
from residents.app.setup.init import settings_path, write_settings
from residents.app.setup.setting_sources import load_settings, trust
from residents.checks.detect import detect_checks
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.progress import Progress
from residents.cli.summary import command_line
from residents.cli.terminal import err, is_interactive, open_project, say, say_notes, text_argument
from residents.domain.chat import Request
from residents.domain.wording import first_line, listed
from residents.episode.events import Event, Interpreted, Working
from residents.models.discover import discover


def init(repo: Path, flags: Flags) -> None:
    project = open_project(repo)
    settings_path(project)
    if "model" in flags or "base_url" in flags:
        load_settings(project, flags).model_choices()
    checks = flags.get("check") or detect_checks(project.tree)
    say(f"Check: {listed(checks)}" if checks else "No tests were found. Add a `check` command to the file.")
    path = write_settings(project, {**(flags if "model" in flags else _offer_models()), "check": checks})
    say(f"Wrote {path}.\nNext: {command_line('doctor', repo)}")


def trust_settings(repo: Path) -> None:
    trusted = trust(open_project(repo))
    say("Trusted, until they change:" if trusted else "Nothing here needs your trust.")
    for name, value in trusted.items():
        say(f"  {name} = {value}")


def doctor(repo: Path, flags: Flags, as_json: bool) -> None:
    project = open_project(repo)
    settings = load_settings(project, flags)
    say_notes(project)

    async def collect(progress: Progress) -> list[DoctorResult]:
        def only_progress(event: Event) -> None:
            if isinstance(event, Working):
                progress(event)

        return [part async for part in examine(project, settings, only_progress)]

    with Progress() as progress:
        parts = until_interrupted(collect(progress))
    if as_json:
        say_json({"parts": [{"part": part.part, "ok": part.is_sound, "detail": part.detail} for part in parts]})
    for part in [] if as_json else parts:
        say(f"{'ok' if part.is_sound else 'FAULT':<6}{part.part:<10}{part.detail}", "" if part.is_sound else "red")
    raise Exit(0 if all(part.is_sound for part in parts) else 2)


def plan(repo: Path, task: str | None, files: list[str], flags: Flags, as_json: bool, *, may_read: bool) -> None:
    project = open_project(repo)
    request = new_request(project, "fix" if task is None else "run", text_argument(task or ""), files, flags)
    say_notes(project)
    may_read = may_read or request.settings.model_choices()["activation"].provider == "local"
    with Progress() as progress:

        def show(event: Event) -> None:
            if not isinstance(event, Interpreted):  # it is part of the result
                progress(event)

        seen = until_interrupted(preview(project, request, show, may_read=may_read))
    if as_json:
        say_json(_as_json(seen))
        return
    for request in seen.requests:
        say(f"\n===== {request.role} {request.address} =====", "bold")
        say(_prompt_of(request))
    say("\nThe reading:", "bold")
    for line in seen.spec.lines() if seen.spec else ["It takes a call to the model. --read makes that one call."]:
        say(f"  {line}")
    if seen.plan.assignments:
        say("Residents so far. The model's plan and messages may add others.", "bold")
    for assignment in seen.plan.assignments:
        focus = f" ({listed(assignment.focus, 3)})" if assignment.focus else ""
        say(f"  {assignment.address}{focus}: {first_line(assignment.objective)}")
    sent = "None of them was sent" if may_read else "Nothing was sent"
    say(f"Estimate for the prompts above: {seen.estimate}. {sent}, and nothing changed.")


def _offer_models() -> dict[str, str | None]:
    offers = until_interrupted(discover())
    say("Models:\n  0. the embedded default (no key and no server; downloaded on first use)")
    for number, offer in enumerate(offers, 1):
        say(f"  {number}. {offer.model} ({offer.why})")
    if not offers or not is_interactive():
        say("Keeping the embedded default. Set `model` in the file to use another.")
        return {}
    chosen = IntPrompt.ask("Which", choices=[str(number) for number in range(len(offers) + 1)], default=0, console=err)
    return {"model": offers[chosen - 1].model, "base_url": offers[chosen - 1].base_url} if chosen else {}


def _as_json(seen: Preview) -> dict[str, object]:
    return {
        "residents": [
            {"address": assignment.address, "objective": assignment.objective} for assignment in seen.plan.assignments
        ],
        "spec": seen.spec and seen.spec.to_json(),
        "question": (seen.spec and seen.spec.question) or None,
        "targets": seen.targets,
        "estimate": asdict(seen.estimate),
        "requests": [
            {"role": request.role, "address": request.address, "text": _prompt_of(request)} for request in seen.requests
        ],
    }


def _prompt_of(request: Request) -> str:
    return "\n\n".join(filter(None, [request.system, *request.conversation, request.prefill]))
