"""The work of `init`, `trust`, `doctor` and `plan`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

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
from residents.cli.terminal import err, is_interactive, open_project, say, say_notes, say_wrapped, text_argument
from residents.domain.chat import Request
from residents.domain.wording import first_line, listed
from residents.episode.events import Event, Interpreted, Working
from residents.models.discover import Offer, discover


def init(repo: Path, flags: Flags) -> None:
    project = open_project(repo)
    settings_path(project)
    if "model" in flags or "base_url" in flags:
        load_settings(project, flags).model_choices()
    checks = flags.get("check") or detect_checks(project.tree)
    say(f"Check: {listed(checks)}" if checks else "No tests were found. Add a `check` command to residents.toml.")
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
    say("\nHow the task is understood:", "bold")
    for line in seen.spec.lines() if seen.spec else ["That needs one call to the model. Add --read to make it."]:
        say(f"  {line}")
    if seen.plan.assignments:
        say("Files to work on so far. The model may add others.", "bold")
    for assignment in seen.plan.assignments:
        focus = f" ({listed(assignment.focus, 3)})" if assignment.focus else ""
        say(f"  {assignment.address}{focus}: {first_line(assignment.objective)}")
    sent = "None of them was sent" if may_read else "Nothing was sent"
    say(f"Estimate for the prompts above: {seen.estimate}. {sent}, and nothing changed.")


def list_models(offers: Sequence[Offer]) -> None:
    say("  0. the built-in small model (needs no key or server, and is downloaded on first use)")
    for number, offer in enumerate(offers, 1):
        say_wrapped(f"{number}. {offer.model} ({offer.why})", indent=2)


def pick_model(offers: Sequence[Offer], ask: Callable[[str], str]) -> Flags:
    """Asks for a number of `list_models`, and gives the flags that name that model."""
    numbered = {str(number): offer for number, offer in enumerate(offers, 1)}
    while (answer := ask("Number [0]: ").strip()) not in ("", "0", *numbered):
        say(f"Type a number from 0 to {len(offers)}.")
    if not (offer := numbered.get(answer)):
        return {}
    return {"model": offer.model} | ({"base_url": offer.base_url} if offer.base_url else {})


def _offer_models() -> Flags:
    offers = until_interrupted(discover())
    say("Models:")
    list_models(offers)
    if offers and is_interactive():
        return pick_model(offers, lambda prompt: err.input(prompt, markup=False))
    say("Keeping the built-in model. Set `model` in residents.toml to use another.")
    return {}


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
