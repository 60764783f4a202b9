"""Between the residents and the checks: the project's formatter, the user's own commands, and new dependencies."""

import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from residents.app.settings import Settings
from residents.checks.faults import NO_NETWORK
from residents.checks.formatters import format_commands, near_changes
from residents.checks.install import DependencyChange, Installer, dependency_changes
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.turn import Proposal
from residents.domain.verdict import Finding
from residents.domain.wording import clip, first_line, listed
from residents.episode.events import Asked, Noted, Working
from residents.families.context import RunContext
from residents.loop.run import record_program_edit
from residents.sandbox.sandbox import Sandbox
from residents.verify.requirements import Installation
from residents.verify.verdict import KNOWN_UNMET
from residents.workspace.document import text_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.editing import with_proposal

_MOST_FILES = 1_000  # on one command line


@dataclass
class Finisher:
    context: RunContext
    settings: Settings
    open_online: Callable[[], Awaitable[Sandbox]]  # a sandbox with the network
    _tidied: dict[str, Draft] = field(default_factory=dict[str, Draft])  # by the digest of a draft, what it became
    _may_install: bool | None = None

    async def tidy(self, draft: Draft) -> Draft:
        if draft.digest not in self._tidied:
            tidied = await self._after_edit(await self._formatted(draft))
            self._tidied |= {draft.digest: tidied, tidied.digest: tidied}
        return self._tidied[draft.digest]

    async def format(self, draft: Draft) -> Draft:
        """The same as `tidy`, but what it changes is logged."""
        tidied = await self.tidy(draft)
        record_program_edit("format", tidied.since(draft), self.context.log)
        return tidied

    async def install(self, draft: Draft) -> tuple[Draft, Installation]:
        start, found = draft, Installation()
        if self.context.checks and (installer := self._installer):
            draft = installer.without_locks(draft)
            for change in dependency_changes(self.context.tree, draft):
                if not found.failure:
                    draft, found = await self._installed(installer, change, draft, found)
        record_program_edit("lock the dependencies in", draft.since(start), self.context.log)
        return draft, found

    async def _formatted(self, draft: Draft) -> Draft:
        context, paths = self.context, _written(draft)
        commands = list(format_commands(context.tree, paths, context.checks)) if self.settings.format else []
        for path, file in (await self._writes_of("; ".join(commands), draft, is_users=False)).items():
            if file and path in paths:
                editor = context.editor(path, draft)
                origin = context.tree.read(draft.changes[path].moved_from or path)
                text = near_changes(path, text_of(path, origin), editor.document.text, text_of(path, file))
                draft = with_proposal(context.tree, draft, path, Proposal(editor.document.encode(text)))
        return draft

    async def _after_edit(self, draft: Draft) -> Draft:
        for command in self.settings.after_edit if draft else ():
            script = command.replace("{files}", shlex.join(f"./{path}" for path in _written(draft)))
            for path, file in (await self._writes_of(script, draft, is_users=True)).items():
                known = draft.changes.get(path, Change(self.context.tree.read(path), None))
                draft = draft.with_change(path, replace(known, after=file))
        return draft

    async def _writes_of(self, command: str, draft: Draft, *, is_users: bool) -> Mapping[str, File | None]:
        """A formatter that fails changes nothing, and the checks will say why."""
        context = self.context
        if not command or not context.sandbox:
            return {}
        done, writes = await context.sandbox.run_and_collect(command, draft, self.settings.timeout)
        if is_users and done.exit_code != 0:
            said = first_line(done.output.strip().rpartition("\n")[2])
            context.log.record(Noted(f"The after_edit command `{first_line(command)}` failed: {said}", "warning"))
        return {path: file for path, file in writes.files.items() if not context.is_read_only(path)}

    async def _installed(
        self, installer: Installer, change: DependencyChange, draft: Draft, found: Installation
    ) -> tuple[Draft, Installation]:
        command = installer.command_for_user(change)
        told = replace(found, commands=(*found.commands, command))
        if (locks := installer.locks_of(change, draft)) is None:
            is_met = await installer.is_met(change, draft)
            if is_met and not change.home.has(*change.manager.locks):
                return draft, found
            try:
                draft, refusal = await self._download(installer, change, draft)
            except ResidentsError as error:
                return draft, told if is_met else replace(told, obstacle=str(error))
            if refusal:
                return draft, replace(found, failure=Finding("suspect", KNOWN_UNMET, change.manifests[0], refusal))
        else:
            draft = Draft({**draft.changes, **locks.changes})
        versions = (*found.versions, *installer.versions(change, draft))
        return draft, replace(told, manifests=found.manifests.union(change.manifests), versions=versions)

    async def _download(self, installer: Installer, change: DependencyChange, draft: Draft) -> tuple[Draft, str]:
        """Also gives the package manager's complaint about the manifest, if any. Any other failure is raised."""
        if not self._is_allowed(change):
            raise SetupError(
                f"Without --allow-network, the dependencies in {listed(change.manifests)} were not installed."
            )
        self.context.log.record(Working(f"installing {listed(change.added or change.manifests)}"))
        folder = self.context.stack.enter_context(installer.sandbox.exchange())
        draft, done = await installer.install(change, draft, await self.open_online(), folder)
        if done.exit_code in (None, 126, 127) or (done.exit_code and NO_NETWORK.search(done.output)):
            said = first_line(done.output.strip().rpartition("\n")[2]) if done.exit_code else "it took too long"
            raise SetupError(f"The dependencies were not installed: {said.rstrip('.')}.")
        return (
            draft,
            f"These dependencies cannot be installed:\n{clip(done.output.strip(), 1_500)}" if done.exit_code else "",
        )

    def _is_allowed(self, change: DependencyChange) -> bool:
        """A package runs code of its own as it is installed, so it takes a person or a flag, and never --yes."""
        if not self.settings.grants.network and self._may_install is not False:
            question = (
                f"Download {listed(change.added, 10) or 'the dependencies'} for the checks? Yours stay as they are."
            )
            self._may_install = self.context.approvals.confirm(question)
            self.context.log.record(Asked(question, self._may_install))
        return self.settings.grants.network or bool(self._may_install)

    @cached_property
    def _installer(self) -> Installer | None:
        context = self.context
        return context.sandbox and Installer(context.sandbox, context.tree, context.checks, self.settings.timeout)


def _written(draft: Draft) -> list[str]:
    return [path for path in draft.paths if draft.changes[path].after][:_MOST_FILES]
