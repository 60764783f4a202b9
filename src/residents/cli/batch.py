"""The work of `residents batch`."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from typer import Exit

from residents.app.interruption import until_interrupted
from residents.app.recipes import recipe_for_batch
from residents.app.settings import Settings
from residents.app.setup.setting_sources import own_settings
from residents.batch.cluster import RayEngine
from residents.batch.dispatcher import Dispatcher
from residents.batch.local import LocalEngine
from residents.batch.result_store import RESULTS, Line, ResultStore
from residents.batch.shared_budget import BudgetTerms
from residents.batch.tasks import BadLine, BatchTask, read_tasks
from residents.cli.options import Flags
from residents.cli.plain import say_json
from residents.cli.summary import OUTCOME_STYLES
from residents.cli.terminal import err, say
from residents.domain.errors import SetupError
from residents.domain.verdict import Outcome
from residents.domain.wording import counted, first_line, listed
from residents.models.budget import Caps


@dataclass(frozen=True)
class Batch:
    source: Path
    out: Path
    repo: Path | None
    only: list[str]
    engine: str
    address: str | None
    workers: int | None
    caps: Caps
    rate: float | None
    flags: Flags
    recipe: str = ""

    def run(self, as_json: bool) -> None:
        settings, entries = Settings.model_validate(own_settings(self.flags)), self._entries()
        tasks, store = {entry.id: entry for entry in entries if isinstance(entry, BatchTask)}, ResultStore(self.out)

        def tell(line: Line) -> None:
            done = sum(entry.id in store.lines for entry in entries)
            said = line["error"] or f"{line['outcome']} ({line['seconds']:.0f} s). {first_line(line['reason'], 300)}"
            said += " Applied." * line["applied"] + (f" {line['problem']}" if line.get("problem") else "")
            say(
                f"[{done}/{len(entries)}] {line['id']}: {said}",
                OUTCOME_STYLES.get(line["outcome"] or Outcome.FAILED, ""),
                err,
            )

        with store.opened(tasks):
            for bad in (entry for entry in entries if isinstance(entry, BadLine) and entry.id not in store.lines):
                store.add({"id": bad.id, "outcome": None, "applied": False, "error": bad.error, "digest": ""})
                tell(store.lines[bad.id])
            due = [task for task in tasks.values() if task.id not in store.lines]
            if len(due) < len(tasks):
                earlier = counted(len(tasks) - len(due), "task")
                say(f"Skipping {earlier} with a result in {self.out}. To start afresh, give another --out.", "dim", err)
            try:
                shortage = self._work_on(due, store, settings, tell) if due else ""
            except KeyboardInterrupt:
                say("Interrupted. The same command goes on from here.", "red", err)
                raise Exit(130) from None
        lines = [store.lines[entry.id] for entry in entries if entry.id in store.lines]
        counts, left = Counter(line["outcome"] or "error" for line in lines), len(entries) - len(lines)
        if shortage:
            say(f"{counted(left, 'task')} not finished. {shortage}", "red", err)
        if as_json:
            say_json({"tasks": len(entries), "unfinished": left, "outcomes": counts, "usage": asdict(store.spent)})
        else:
            say(f"{', '.join(f'{count} {name}' for name, count in counts.items()) or 'No result'}; {store.spent}.")
            if lines:
                say(f"{sum(line['applied'] for line in lines)} applied. The results are in {self.out / RESULTS}.")
        accepts = settings.accept_unverified
        is_short = (
            left
            or any(line.get("problem") for line in lines)
            or any(outcome == "error" or Outcome(outcome).exit_code(accept_unverified=accepts) for outcome in counts)
        )
        raise Exit(1 if is_short else 0)

    def _entries(self) -> list[BatchTask | BadLine]:
        if self.address and self.engine != "ray":
            raise SetupError("--ray-address works only with the Ray engine.", "Add --engine ray.")
        entries = read_tasks(self.source, self.repo)
        if unknown := sorted({*self.only} - {entry.id for entry in entries}):
            raise SetupError(f"{self.source} has no task {listed(unknown)}.", "Check --only.")
        if self.recipe:
            recipe = {"recipe": recipe_for_batch(self.repo or Path(), self.recipe).model_dump_json()}
            entries = [entry.model_copy(update=recipe) if isinstance(entry, BatchTask) else entry for entry in entries]
        return [entry for entry in entries if not self.only or entry.id in self.only]

    def _work_on(
        self, due: list[BatchTask], store: ResultStore, settings: Settings, tell: Callable[[Line], None]
    ) -> str:
        is_embedded = settings.model_choices()["resident"].provider == "local"
        terms = BudgetTerms(self.caps, self.rate, store.spent) if self.rate or self.caps != Caps() else None
        with closing(RayEngine(terms, self.address) if self.engine == "ray" else LocalEngine(terms)) as engine:
            workers = self.workers or (1 if is_embedded and engine.shares_disk else engine.usual_workers)
            say(f"{counted(len(due), 'task')} to do, {workers} at a time.", "dim", err)
            dispatcher = Dispatcher(
                engine, store, self.flags, self.caps.cost, lambda task: say(f"{task.id} has begun.", "dim", err), tell
            )
            until_interrupted(dispatcher.run(due, workers))
        return dispatcher.shortage
