"""Edits that a resident wrote for a file that is not its own."""

from dataclasses import dataclass, replace
from textwrap import dedent

from residents.domain.errors import ResidentsError
from residents.families.context import RunContext
from residents.families.editing.placing import outermost
from residents.families.editing.reply import Code, ParsedReply, Replacement
from residents.families.resident import Briefing
from residents.syntax.outline import outline_of, snippet_outline
from residents.syntax.symbols import last_part
from residents.workspace.document import EditError
from residents.workspace.editing import source_of

_MOST_FILES_SEARCHED = 40


class WrongFileError(EditError):
    """The edit is for a file that may not change."""


@dataclass(frozen=True)
class StrayEdits:
    address: str
    briefing: Briefing
    context: RunContext

    def passed_on(self, parsed: ParsedReply) -> ParsedReply:
        """The reply with each edit for another file turned into a message to that file's resident, who decides."""
        if self.briefing.task.job == "ask" or any(message.is_question for message in self.briefing.inbox):
            return parsed  # an answer may quote any file
        owned = [(self._owner(edit), edit) for edit in parsed.edits]
        foreign = [(owner, str(edit)) for owner, edit in owned if owner]
        foreign += [(patch.path, str(patch)) for patch in parsed.patches]
        messages = list(parsed.messages)
        for owner in dict.fromkeys(owner for owner, _ in foreign):
            if self.context.is_read_only(owner, self.briefing):
                cause = f"That edit is for {owner}, which is read-only in this task."
                raise WrongFileError(cause, f"You can change only {self.address}.")
            edits = "\n".join(edit for path, edit in foreign if path == owner)
            text = f"I wrote this, but it belongs in your file. Make the edit if it is right.\n{edits}"
            messages.append((owner, text))
        return replace(parsed, edits=[edit for owner, edit in owned if not owner], messages=messages)

    def _owner(self, edit: Replacement | Code) -> str:
        """The other file that the edit is for. Empty in any doubt: then it is the resident's own."""
        labelled = self._path(edit.label)
        if isinstance(edit, Replacement):
            if _is_quoted_from(edit, self._text(self.address)):
                return ""
            owners = [path for path in self._near(labelled) if _is_quoted_from(edit, self._text(path))]
            return labelled if labelled in owners else owners[0] if len(owners) == 1 else ""
        names = {definition.name for definition in outermost(snippet_outline(self.address, dedent(edit.text)))}
        own = self._text(self.address)
        is_wanted_here = any(f"{self.address}::{name}" in self.context.spec.subjects for name in names)
        if not own.strip() or names & self._defined(self.address) or is_wanted_here:
            return ""
        if labelled and self._text(labelled) and (names or edit.text not in own):
            return labelled
        # A definition of a name that the file imports would only hide the real one.
        imported = {name.alias for statement in outline_of(self.address, own).imports for name in statement.names}
        sources = sorted(self.context.index.imports(self.address)) if names and names <= imported else []
        owners = [path for path in sources if names <= self._defined(path)]
        return owners[0] if len(owners) == 1 else ""

    def _near(self, labelled: str) -> list[str]:
        index, briefing = self.context.index, self.briefing
        related = [*sorted(index.imports(self.address)), *sorted(index.importers(self.address))]
        paths = dict.fromkeys([labelled, *briefing.peers, *(message.sender for message in briefing.inbox), *related])
        return [path for path in paths if path and path != self.address][:_MOST_FILES_SEARCHED]

    def _path(self, label: str) -> str:
        if not label or f"/{self.address}".endswith(f"/{label}"):
            return ""
        try:
            path = self.context.tree.address(label, self.briefing.draft)
        except ResidentsError:
            return ""
        return "" if path == self.address else path

    def _text(self, path: str) -> str:
        try:
            return self.context.secrets.mask(source_of(path, self.context.tree, self.briefing.draft))
        except ResidentsError:
            return ""

    def _defined(self, path: str) -> set[str]:
        return {last_part(definition.name) for definition in outline_of(path, self._text(path)).definitions}


def _is_quoted_from(block: Replacement, text: str) -> bool:
    words = " ".join(text.split())
    return any(" ".join(" ".join(search).split()) in words for search, _ in block.readings())
