"""All the residents of a run, behind the one interface that the loop knows."""

from collections.abc import Mapping
from dataclasses import dataclass

from residents.domain.addresses import SHELL, is_file, is_specialist
from residents.domain.errors import ResidentsError
from residents.domain.turn import Message, Proposal, Turn
from residents.families.context import RunContext
from residents.families.resident import Briefing, Family, Resident
from residents.families.staff import Staff
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Families:
    files: Family
    others: Mapping[str, Resident]
    staff: Staff
    context: RunContext

    def address(self, name: str, draft: Draft) -> str:
        name, shell = name.strip(), self.context.shell
        if name.partition(":")[0] == SHELL and not self.context.tree.current(name, draft):
            if not shell:
                raise ResidentsError("There is no shell resident in this run.")
            return shell
        if not is_file(name) and not self.context.tree.current(name, draft):
            if not is_specialist(name):
                raise ResidentsError(f"Only the harness brings in {name}.")
            return self.context.roster.library.usable(name).address
        return self.files.address(name, draft)

    def resident(self, address: str) -> Resident:
        if is_specialist(address) and address in self.context.roster.library.entries:
            return self.staff.resident(address)
        return self.others.get(address) or self.files.resident(address)

    def depends_on(self, address: str) -> set[str]:
        return self.files.depends_on(address) if is_file(address) else set()

    def follow(self, briefing: Briefing) -> Turn | None:
        return self.files.follow(briefing)

    def accept(self, address: str, proposal: Proposal, draft: Draft) -> tuple[Draft, list[Message]]:
        return self.files.accept(address, proposal, draft)
