"""What these benchmarks share: their model flags, a state folder of their own, and results that can be resumed."""

import json
import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from residents.app import library
from residents.app.project import Project
from residents.app.request import new_request
from residents.app.result import RunResult
from residents.app.run.run import run_task
from residents.app.settings import Settings
from residents.bench.stats import wilson
from residents.domain.errors import ResidentsError
from residents.families.specialist import Wanted
from residents.models.channel import Channel
from residents.models.choice import ModelChoice
from residents.models.gateway import Gateway
from residents.models.opening import OpenModels

HERE = Path(__file__).parent
_FLAGS = ("model", "base_url", "api_key_env", "policy")
_MODELS = OpenModels(on_text=lambda *_: None)


class KeptOpen(Gateway):
    """Each model is loaded once for all tasks, and keeps its cached prompt between them."""

    async def _open(self, choice: ModelChoice) -> Channel | ResidentsError:
        self.kept = _MODELS  # not in `__init__`, since `open_context` sets it afterwards
        return await super()._open(choice)


def parser_for(about: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=about, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="for results and state; it goes on from there")
    for flag in _FLAGS:
        parser.add_argument(f"--{flag.replace('_', '-')}")
    return parser


def model_flags(given: Namespace) -> dict[str, Any]:
    return {flag: vars(given)[flag] for flag in _FLAGS if vars(given)[flag]}


def project_in(out: Path, name: str) -> Project:
    os.environ["RESIDENTS_HOME"] = str(out.resolve() / "home")
    (out / name).mkdir(parents=True, exist_ok=True)
    return Project(out / name)


async def added(project: Project, source: str, kind: str, name: str) -> str:
    if not any(entry.name == name for entry in project.library.stored):
        await library.add(project, Wanted(source, kind, name), {}, "project", Settings(), replaces=False)
    return project.library.find(name).address


async def outcome_of(project: Project, job: Any, text: str, to: list[str], flags: dict[str, Any]) -> RunResult:
    return await run_task(project, new_request(project, job, text, to, flags), gateway_type=KeptOpen)


class Lines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.rows: list[dict[str, Any]] = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []

    def has(self, **fields: object) -> bool:
        return bool(self.where(**fields))

    def where(self, **fields: object) -> list[dict[str, Any]]:
        return [row for row in self.rows if fields.items() <= row.items()]

    def add(self, **row: object) -> None:
        self.rows.append(row)
        with self._path.open("a") as file:
            file.write(json.dumps(row) + "\n")
        print(json.dumps(row)[:300], flush=True)


def share(hits: list[bool]) -> str:
    found = wilson(sum(hits), len(hits))
    return f"{found.count} of {found.of} ({found.value:.0%}; 95% interval {found.low:.0%} to {found.high:.0%})"
