"""How a run ended: a view of its log."""

from dataclasses import asdict, dataclass
from typing import Any

from residents.app.history.history import History
from residents.app.project import Project
from residents.domain.evidence import CheckRun, Status
from residents.domain.spec import TaskSpec
from residents.domain.task import Job
from residents.domain.usage import Usage, totals
from residents.domain.verdict import Outcome, Verdict
from residents.episode.events import Called, Finished, Noted
from residents.report.change import shown_diff


def tally_of(run: CheckRun) -> str:
    """Such as "3 passed, 1 failed"."""
    statuses = [result.status for result in run.results if result.kind != "exit"]
    counts = [f"{statuses.count(status)} {status.replace('_', ' ')}" for status in Status if status in statuses]
    ending = ["timed out"] if run.exit_code is None else [] if counts else [f"exit status {run.exit_code}"]
    return ", ".join([*counts, *ending])


def awaits_test_approval(verdict: Verdict) -> bool:
    """Tests now expect something else, and no person has said that they may."""
    is_open = any(finding.rule == "changed-test" and finding.severity == "suspect" for finding in verdict.findings)
    return is_open and verdict.outcome is Outcome.UNVERIFIED


@dataclass(frozen=True)
class RunResult:
    run: str
    outcome: Outcome
    applied: bool
    changed: tuple[str, ...]
    rounds: int
    usage: Usage
    usage_by_role: dict[str, Usage]
    usage_by_resident: dict[str, Usage]
    usage_by_model: dict[str, Usage]
    verdict: Verdict
    diff: str
    answer: str
    warnings: tuple[str, ...]
    spec: TaskSpec | None = None  # how the task was read
    question: str = ""  # for the user
    job: Job = "run"

    @staticmethod
    def of(project: Project, history: History) -> "RunResult":
        finished, draft = history.all(Finished)[-1], history.draft
        calls = history.all(Called)
        by_role = totals((call.request.role, call.reply.usage) for call in calls)
        return RunResult(
            run=history.run,
            outcome=finished.verdict.outcome,
            applied=bool(project.journal.applied(history.run)),
            changed=tuple(draft.paths),
            rounds=finished.rounds,
            usage=sum(by_role.values(), Usage()),
            usage_by_role=by_role,
            usage_by_resident=totals(
                (call.request.address, call.reply.usage) for call in calls if call.request.address
            ),
            usage_by_model=totals((call.model, call.reply.usage) for call in calls),
            verdict=finished.verdict,
            diff=shown_diff(draft, history.secrets(project)),
            answer=finished.answer,
            warnings=tuple(dict.fromkeys(note.text for note in history.all(Noted) if note.level == "warning")),
            spec=history.spec,
            question=finished.question,
            job=history.started.task.job,
        )

    @property
    def reason(self) -> str:
        return self.verdict.reason

    @property
    def awaits_test_approval(self) -> bool:
        return self.job != "fix" and awaits_test_approval(self.verdict)

    def to_json(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "run": self.run,
            "outcome": self.outcome.value,
            "reason": verdict.reason,
            "applied": self.applied,
            "changed": list(self.changed),
            "rounds": self.rounds,
            "evidence": list(verdict.evidence),
            "requirements": [
                {
                    "text": requirement.text,
                    "check": requirement.check or None,
                    "proven": requirement.is_proven,
                    "about": requirement.about or None,
                    "remedy": requirement.remedy or None,
                }
                for requirement in verdict.requirements
            ],
            "failing": [problem.id for problem in (*verdict.regressions, *verdict.failing)],
            "old_failures": list(verdict.old_failures),
            "flaky": list(verdict.flaky),
            "findings": [
                {**asdict(finding), "remedy": finding.remedy or None} for finding in (*verdict.findings, *verdict.unmet)
            ],
            "doubts": list(verdict.doubts),
            "expectations": list(map(asdict, verdict.expectations)),
            "differences": [
                {"place": row.place, "input": row.input, "before": row.before, "after": row.after, "sure": row.is_sure}
                for row in verdict.differences
            ],
            "untested": [{"path": file.path, "lines": list(file.lines)} for file in verdict.untested],
            "notes": list(verdict.notes),
            "warnings": list(self.warnings),
            "answer": self.answer or None,
            "spec": self.spec and self.spec.to_json(),
            "question": self.question or None,
            "usage": {
                **asdict(self.usage),
                "by_role": {role: asdict(usage) for role, usage in self.usage_by_role.items()},
                "by_resident": {address: asdict(usage) for address, usage in self.usage_by_resident.items()},
                "by_model": {model: asdict(usage) for model, usage in self.usage_by_model.items()},
            },
        }
