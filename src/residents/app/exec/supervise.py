"""`exec`: a command passes the guard, runs in the sandbox after a checkpoint, and has its changes judged."""

import math
import shlex
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from filelock import Timeout

from residents.app.checks import open_checks
from residents.app.exec.profiles import chosen_profile, with_its_script
from residents.app.exec.watch import Watch, may_affect_checks
from residents.app.history.cleanup import trim_runs
from residents.app.history.history import History
from residents.app.history.restore import restore_advice, unfinished_checkpoints
from residents.app.project import Project
from residents.app.recording import recorded_run
from residents.app.request import RunRequest, new_request
from residents.app.result import RunResult
from residents.app.review.judge import judge_change
from residents.app.sandboxes import open_sandbox_in
from residents.app.settings import Profile
from residents.domain.addresses import COMMAND
from residents.domain.effects import SideEffects
from residents.domain.errors import ConflictError, SetupError
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import counted, first_line, listed
from residents.episode.events import Acted, Finished, Guarded, Judged, Noted, Ran, Woke
from residents.episode.log import EventLog, Listener
from residents.sandbox.guard.guard import Guard
from residents.sandbox.sandbox import Sandbox
from residents.verify.verdict import decide
from residents.workspace.checkpoints import NOT_COVERED
from residents.workspace.draft import Draft

_TIMED_OUT = 124


@dataclass(frozen=True)
class ExecRequest:
    request: RunRequest
    argv: tuple[str, ...]
    profile: Profile
    profile_name: str

    @staticmethod
    def of(
        project: Project, argv: Sequence[str], name: str | None, task: str, flags: Mapping[str, Any]
    ) -> "ExecRequest":
        request, root = new_request(project, "exec", task, (), flags), project.tree.root
        profile = chosen_profile(name, request.settings, flags, root)
        if not argv or not argv[0]:
            raise SetupError(
                "No command was given.", f"Put it after --, as in `residents exec --profile {name} -- ls`."
            )
        # Only the flag asks for a verdict: most commands are no attempt at the project's checks.
        settings = request.settings.model_copy(update={"check": request.settings.check if "check" in flags else ()})
        return ExecRequest(
            replace(request, settings=settings), tuple(argv), with_its_script(profile, argv, root), str(name)
        )

    @property
    def command(self) -> str:
        """As one would type it: `shlex` would spell each ' with five characters."""
        return " ".join(f'"{w}"' if "'" in w and not {*'"$`\\!'} & {*w} else shlex.quote(w) for w in self.argv)


@dataclass(frozen=True)
class Supervision:
    project: Project
    exec_request: ExecRequest
    log: EventLog
    confirm: Callable[[str], bool]
    quiet: Callable[[], AbstractContextManager[None]]  # while the command has the terminal

    async def carry_out(self) -> tuple[RunResult, int]:
        """Gives the exit status too: the command's, or the verdict's if the command went well and was checked."""
        project, exec_request, settings = self.project, self.exec_request, self.exec_request.request.settings
        project.notes += map(restore_advice, unfinished_checkpoints(project))
        project.mask_variables(exec_request.profile.allow_env)
        with (
            closing(await self._open_sandbox()) as sandbox,
            recorded_run(project, exec_request.request, self.log, exec_request.command),
        ):
            effects = SideEffects(was_approved=self._pass_the_guard(sandbox))
            status, change, verdict = await self._run_and_judge(sandbox, effects)
            stored = change.store(self.log.objects)
            self.log.record(Judged(1, verdict, stored))
            self.log.record(Finished(verdict, stored, 1))
        trim_runs(project, settings.max_state_mb)
        judged = verdict.outcome.exit_code(accept_unverified=settings.accept_unverified) if settings.check else 0
        return RunResult.of(project, History.of(project, exec_request.request.run)), status or judged

    async def _open_sandbox(self) -> Sandbox:
        kind = self.exec_request.request.settings.sandbox
        sandbox = await open_sandbox_in(self.project, kind, self.exec_request.profile.grants, self.log.record)
        if not sandbox.can_shield and kind != "none":
            profile = self.exec_request.profile_name
            cause = f"No sandbox works on this machine, so nothing would hold the command to {profile}."
            raise SetupError(cause, "Install bubblewrap, or accept that with --sandbox none.")
        return sandbox

    def _pass_the_guard(self, sandbox: Sandbox) -> bool:
        """Says whether it took a person's yes."""
        profile, command, tree = self.exec_request.profile, self.exec_request.command, self.project.tree
        granted = {path.expanduser().resolve() for path in profile.allow_write}
        may_change_git = not tree.git_folders or not granted.isdisjoint(tree.git_folders)
        reach = replace(sandbox.reach, is_typed=True, is_walled=sandbox.can_shield, may_change_git=may_change_git)
        ruling = Guard(reach, profile.allow_command, profile.deny_command).rule_on(command)
        is_approved = ruling.decision == "ask" and self.confirm(f"{command}\n{ruling.reason}")
        self.log.record(Guarded(COMMAND, command, ruling.decision, ruling.reason, is_approved))
        if ruling.decision == "allow" or is_approved:
            return is_approved
        remedy = "Say yes at a terminal, or beforehand with --allow-command." if ruling.decision == "ask" else ""
        if "git may only read" in ruling.reason:
            remedy = "--allow-write .git lifts that; `undo` does not cover .git."
        raise SetupError(f"The command was not run. {ruling.reason}", remedy)

    async def _run_and_judge(self, sandbox: Sandbox, effects: SideEffects) -> tuple[int, Draft, Verdict]:
        project, request, profile = self.project, self.exec_request.request, self.exec_request.profile
        may_write = profile.writes or not sandbox.can_shield or bool(profile.allow_write)
        unchanged = decide(no_change="The command changed no file that a checkpoint covers.")
        if not may_write and not request.settings.check:
            status = await self._run(sandbox)
            self.log.record(Acted(COMMAND, "no edit"))
            return status, Draft(), _with_status(unchanged, status)
        with self._as_only_command():
            async with open_checks(project, request.settings, request.task, self.log) as checks:
                verifier = await checks.verifier_without_model(effects)
                watch = Watch(project, request.run, first_line(project.secrets.mask(self.exec_request.command), 80))
                self.log.record(Noted(f"Checkpoint {watch.checkpoint.id}. It does not cover {NOT_COVERED}."))
                try:
                    status = await self._run(sandbox)
                finally:
                    change, uncovered = watch.end()
                    summary = f"changed {counted(len(change.paths), 'file')}" if change else "no edit"
                    self.log.record(Acted(COMMAND, summary, change.store(self.log.objects)))
                project.tree.rewind(change)
                unseen = list(filter(may_affect_checks, uncovered)) if request.settings.check else []
                is_due = change or unseen or verifier.baseline.targets
                verdict = await judge_change(verifier, change, unseen) if is_due else unchanged
        if verdict.outcome is Outcome.UNVERIFIED and not request.settings.check:
            verdict = replace(verdict, reason="No check was run, so nothing proves the change. --check runs one.")
        lost = [f"Changed too, and `undo` does not take that back: {listed(uncovered, 12)}."] if uncovered else []
        return status, change, _with_status(replace(verdict, notes=(*lost, *verdict.notes)), status)

    async def _run(self, sandbox: Sandbox) -> int:
        exec_request, profile, log = self.exec_request, self.exec_request.profile, self.log
        may = "change" if profile.writes else "only read"
        log.record(
            Noted(f"Profile {exec_request.profile_name}: commands may {may} your tree; {sandbox.wall.protection}.")
        )
        for gap in sandbox.wall.gaps:
            log.record(Noted(gap, "warning"))
        log.record(Woke(COMMAND, exec_request.request.task.text or exec_request.command))
        with self.quiet():
            limit = profile.max_minutes * 60 if profile.max_minutes else math.inf
            done = await sandbox.run_interactive(exec_request.argv, writes=profile.writes, timeout=limit)
        self.project.secrets.learn(self.project.tree.secret_values() if profile.writes else ())
        log.record(Ran(COMMAND, exec_request.command, done.exit_code, done.output, done.seconds))
        if done.exit_code is None:
            log.record(Noted(f"It was stopped after {profile.max_minutes:g} minutes. Raise --max-minutes.", "warning"))
        return _TIMED_OUT if done.exit_code is None else done.exit_code

    @contextmanager
    def _as_only_command(self) -> Generator[None]:
        try:
            lock = self.project.command_lock.acquire()
        except Timeout:
            cause = "Another command is changing this tree, and their changes could not be told apart."
            raise ConflictError(cause, "Wait until it ends, or use another worktree.") from None
        with lock:
            yield


async def supervise(
    project: Project,
    exec_request: ExecRequest,
    *listeners: Listener,
    confirm: Callable[[str], bool] = lambda _: False,
    quiet: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> tuple[RunResult, int]:
    return await Supervision(
        project, exec_request, project.log(exec_request.request.run, *listeners), confirm, quiet
    ).carry_out()


def _with_status(verdict: Verdict, status: int) -> Verdict:
    """A command that failed is no success unless the checks say so."""
    said = f"The command ended with status {status}."
    if status and verdict.outcome in (Outcome.UNVERIFIED, Outcome.NO_CHANGE):
        return decide(verdict, obstacle=said)
    return replace(verdict, notes=(said, *verdict.notes)) if status else verdict
