"""`doctor`: testing the sandbox, the checks and each model, to see that a run can work here."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from residents.app.project import Project
from residents.app.sandboxes import open_project_sandbox
from residents.app.settings import Settings
from residents.checks.detect import detect_checks
from residents.checks.faults import NO_NETWORK, sandbox_hint, setup_fault
from residents.checks.runner import Checker
from residents.domain.chat import Request, Role
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.evidence import Status
from residents.domain.model_stats import ModelStats
from residents.domain.wording import counted
from residents.episode.log import EventLog, Listener
from residents.families.escalation import Escalation
from residents.library.records import ModelRecords
from residents.models.budget import Caps
from residents.models.choice import ModelChoice
from residents.models.gateway import Gateway
from residents.models.model import TooLongError
from residents.workspace.draft import Draft

_MOST_CHARACTERS_TRIED = 24_000


@dataclass(frozen=True)
class DoctorResult:
    part: str
    is_sound: bool
    detail: str  # for a fault, with its remedy


async def examine(project: Project, settings: Settings, *listeners: Listener) -> AsyncIterator[DoctorResult]:
    with project.temporary_log(*listeners) as log:
        yield await _examined("sandbox", partial(_sandbox, project, settings, log))
        yield await _examined("baseline", partial(_baseline, project, settings, log))
        try:
            choices, stronger = settings.model_choices(), settings.stronger_choice()
        except ResidentsError as error:
            yield DoctorResult("model", False, str(error))
            return
        gateway = Gateway(choices, Caps(settings.max_cost, settings.max_tokens), log, project.secrets)
        ways: dict[ModelChoice, tuple[Gateway, Role]] = {
            choice: (gateway, role) for role, choice in reversed(choices.items())
        }
        if stronger:
            ways.setdefault(stronger, (gateway.with_resident(stronger), "resident"))
        try:
            for choice, (way, role) in ways.items():
                stats, record = _record(project, choice.label)
                escalation = Escalation(settings.policy, {choice.label: stats}, None, log)
                model = await _examined("model", partial(_model, way, role, escalation))
                yield model
                if model.is_sound:
                    yield await _examined("window", partial(_window, way, role, is_ours=choice.provider == "local"))
                if record:
                    yield DoctorResult("record", True, record)
        finally:
            await gateway.aclose()


def _record(project: Project, model: str) -> tuple[ModelStats, str]:
    """How the model has done in earlier runs, with a sentence on that for the user."""
    faults: list[str] = []
    records = ModelRecords(project.home, faults.append)
    stats = records.recall(model)
    if not str(stats):
        return stats, " ".join(faults)
    return stats, f"Recent replies of {model}, {stats}. Delete {records.path(model)} to forget them."


async def _examined(part: str, prove: Callable[[], Awaitable[str]]) -> DoctorResult:
    try:
        return DoctorResult(part, True, await prove())
    except ResidentsError as error:
        return DoctorResult(part, False, str(error))


async def _sandbox(project: Project, settings: Settings, log: EventLog) -> str:
    sandbox = await open_project_sandbox(project, settings, log)
    sandbox.close()
    return " ".join([f"{sandbox.name}: {sandbox.protection}", *sandbox.gaps])


async def _baseline(project: Project, settings: Settings, log: EventLog) -> str:
    if not (checks := settings.check or detect_checks(project.tree)):
        raise SetupError("No tests were found, so no change can be verified.", "Name a command with --check.")
    with closing(await open_project_sandbox(project, settings, log)) as sandbox:
        evidence = await Checker(sandbox, project.tree, checks, settings.timeout).run(Draft())
    for run in evidence.runs:
        if run.exit_code is None:
            raise SetupError(f"`{run.command}` did not end within {run.seconds:.0f} s.", "Raise --timeout.")
        if fault := setup_fault(run, project.tree):
            raise fault
    passed = sum(result.kind == "test" and result.status is Status.PASSED for result in evidence.results.values())
    failures = evidence.failures
    ran = f"`{'`, `'.join(checks)}` ran: {counted(passed, 'test')} passed, {counted(len(failures), 'failure')}."
    hints = list(dict.fromkeys(hint for failure in failures if (hint := sandbox_hint(failure))))
    # `sandbox_hint` reads only a failure's message, but a test may have logged the error and then failed otherwise.
    tried_network = any(NO_NETWORK.search(run.output) for run in evidence.runs)
    if failures and tried_network and not (hints or settings.allow_network):
        hints = ["The sandbox has no network: pass --allow-network."]
    opaque = (
        f"`{run.command}` reports no single tests, so only its exit status counts."
        for run in evidence.runs
        if not run.tools
    )
    said = " ".join([ran, *(f"{failure.headline.rstrip('.')}." for failure in failures[:3]), *opaque])
    if hints or (failures and not passed):
        raise SetupError(said, " ".join(hints) or "If they pass for you, name your own command with --check.")
    return said


async def _model(gateway: Gateway, role: Role, escalation: Escalation) -> str:
    info = await gateway.info(role)
    reply = await gateway.ask(Request(role, "Be brief.", ("Say: ready",), min(200, info.window // 4)))
    if not reply.text.strip():
        raise SetupError(f"{info.name} gave an empty reply.", "Choose another with --model.")
    return f"{info.name} answers, and works under the {(await escalation.model_policy(gateway, role)).name} policy."


async def _window(gateway: Gateway, role: Role, *, is_ours: bool) -> str:
    """A server may truncate a long prompt without saying so, but its token count shows it."""
    window = (await gateway.info(role)).window
    if is_ours:
        return f"{window:,} tokens, set by Residents itself."
    words = min(await gateway.room(role, 100), _MOST_CHARACTERS_TRIED) // len("apple ") - 10
    remedy = "Raise the server's window, or give its true size with --context-window."
    prompt = "apple " * words + "\nSay: ready"
    try:  # without the one choice, a small model may go on with the apples until its window is full
        reply = await gateway.ask(Request(role, "Be brief.", (prompt,), 100, choices=("ready",)))
    except TooLongError as error:
        raise SetupError(f"A prompt of {words:,} tokens was refused, though {window:,} should fit.", remedy) from error
    if reply.usage.input_tokens < words * 0.8:
        raise SetupError(f"The server counted {reply.usage.input_tokens:,} tokens of about {words:,} sent.", remedy)
    return f"{window:,} tokens; a prompt of {reply.usage.input_tokens:,} went through whole."
