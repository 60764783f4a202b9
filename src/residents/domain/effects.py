"""What a run has done outside its draft, which `undo` does not take back."""

from dataclasses import dataclass, field

from residents.domain.verdict import Finding

JOB_UNDONE = "job-undone"


@dataclass
class SideEffects:
    count: int = 0  # how often the machine or a service was acted on; no earlier result of a check holds after that
    was_approved: bool = False  # a person let a command run
    writes: list[str] = field(default_factory=list[str])  # made through tools
    # By tool and request, what stopped the job. Empty for one that is done.
    jobs: dict[tuple[str, str], str] = field(default_factory=dict[tuple[str, str], str])

    def record_write(self, call: str) -> None:
        self.count += 1
        if call not in self.writes:
            self.writes.append(call)

    @property
    def undone_jobs(self) -> list[Finding]:
        return [Finding("suspect", JOB_UNDONE, tool, problem) for (tool, _), problem in self.jobs.items() if problem]
