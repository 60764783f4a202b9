"""What the calls for one request come to. A model's words can add a doubt to this, and take none away."""

from dataclasses import dataclass, field

from residents.domain.consultation import Answer, AnswerError, AnswerErrorKind
from residents.domain.wording import first_line
from residents.families.tool.operation import Arguments, ToolOperation, ToolResult
from residents.index.terms import parts_of

_SUBJECTS = {"id", "ids", "key", "name", "path", "number", "slug", "source"}


@dataclass
class CallSummary:
    address: str
    is_job: bool  # the request orders a write
    stumbles: list[AnswerError] = field(default_factory=list[AnswerError])
    sources: list[str] = field(default_factory=list[str])
    writes: list[str] = field(default_factory=list[str])
    _caveats: dict[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])  # by operation
    _undone: dict[object, str] = field(default_factory=dict[object, str])  # until a write to the same subject succeeds

    def record_error(self, kind: AnswerErrorKind, detail: str) -> ToolResult:
        self.stumbles.append(AnswerError(kind, detail))
        return ToolResult(detail, is_error=True)

    def read(self, operation: ToolOperation, call: str, result: ToolResult) -> None:
        """That there is no such thing is an answer too."""
        outcome = f"{call} failed: {first_line(result.text, 300)}"
        is_lost = result.is_error and not result.finding
        self._caveats[operation.name] = (outcome,) if is_lost else result.remarks
        if result.is_error:
            self.record_error(AnswerErrorKind.FAILED_CALL, outcome)
        if not is_lost:
            self.sources.append(f"{self.address} {first_line(call, 200)}{f' ({result.finding})' * result.is_error}")

    def tried_to_write(self, operation: ToolOperation, arguments: Arguments, fault: str) -> None:
        subject = {name: str(value) for name, value in arguments.items() if _SUBJECTS & {*parts_of(name)[-1:]}}
        self.is_job = True
        self._undone[operation.name, *sorted(subject.items())] = fault
        if not fault:
            self._undone.pop((operation.name,), None)  # one that named no subject at all

    def wrote(self, call: str) -> None:
        self.writes.append(call)
        self.sources.append(f"{self.address} {first_line(call, 200)}")

    def answer(self, text: str, problem: str) -> Answer:
        problem = problem or " ".join(filter(None, self._undone.values()))
        if not problem and not self.sources:
            problem = self.stumbles[-1].detail if self.stumbles else "It called nothing, so it has no source."
        if not problem and self.is_job and not self.writes:
            problem = "It was asked to change something, and only read."
        caveats = [
            f"[{caveat}]" for caveats in self._caveats.values() for caveat in caveats if text and caveat not in text
        ]
        sources = tuple(dict.fromkeys(self.sources))
        return Answer("\n".join([text, *caveats]), sources, problem, tuple(self.stumbles), writes=tuple(self.writes))
