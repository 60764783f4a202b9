"""The tools. Their names, docstrings and parameters are what a calling model reads."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from residents.app.detached import Detached, DetachedJob, DetachedRequest
from residents.app.detached_work import request_for
from residents.app.history import restore
from residents.app.history.changes import apply_run
from residents.app.history.history import History
from residents.app.locate import files_about, files_using
from residents.app.project import Project
from residents.domain.errors import SetupError
from residents.domain.wording import counted, listed
from residents.index.lead import Lead
from residents.mcp.jobs import Job
from residents.mcp.results import Diff, Done, FileList, JobStatus, ListedFile, brief, paged, pieces
from residents.report.change import shown_diff
from residents.sandbox.mounts import real

WAIT_SECONDS = 20
_MOST_JOBS = 4
_Repo = Annotated[str, Field(description="The repository's name or path. Needed only if the server has several.")]
_Job = Annotated[str, Field(description="A job's id. Default: the latest.")]
_Page = Annotated[int, Field(ge=1, description="From `next_page`.")]
_Check = Annotated[str, Field(description="The shell command that runs the tests. Default: the project's own.")]
_OPERATIONS = """In order. A bare name will do where it is unique. Each may end with `in GLOB` or `except GLOB`.
rename a.py::total to net_total (also Class.method, a parameter as total(old), a file or a folder)
move a.py::f, a.py::G to b.py (or to b.py::Class)
merge old.py into new.py
delete a.py::legacy
signature a.py::total(..., log=False) passing log=True (`...` is the present parameters)
signature a.py::total(..., currency="EUR") from b.py::checkout (passes it down the calls between them)
rewrite `$S.has_key($K)` to `$K in $S`"""


class Tools:
    def __init__(self, roots: Sequence[Path], flags: Mapping[str, Any]) -> None:
        self.roots = list(dict.fromkeys(Project(root).tree.root for root in roots))
        self._starting = threading.Lock()
        self._flags = {**flags, "apply": False, "commit": False}

    def locate(
        self,
        text: Annotated[str, Field(description="A task, an issue or a traceback.")],
        top: Annotated[int, Field(ge=1, le=200, description="How many files.")] = 10,
        page: _Page = 1,
        repo: _Repo = "",
    ) -> FileList:
        """Rank the files that a text is about, best first, each with the reason. Quick, and uses no model."""
        return _files(files_about(self._root(repo), text, top, lambda _: None), "best first", page)

    def impact(
        self,
        target: Annotated[str, Field(description="PATH::SYMBOL for a definition, or PATH for a whole file.")],
        page: _Page = 1,
        repo: _Repo = "",
    ) -> FileList:
        """List the files that use a definition, before you change it. Quick, and uses no model."""
        return _files(files_using(self._root(repo), target, lambda _: None), "certain users first", page)

    def ask(
        self,
        question: Annotated[str, Field(description="In plain words.")],
        to: Annotated[Sequence[str], Field(description="Files, or entries such as docs:NAME, to ask.")] = (),
        repo: _Repo = "",
    ) -> JobStatus:
        """Get a short answer about the code, with its sources, without reading the files yourself. Changes nothing."""
        return self._begin(repo, "ask", question, to, wait=WAIT_SECONDS)

    def start(
        self,
        task: Annotated[
            str, Field(description="What should change, exactly. Empty: make the failing checks pass.")
        ] = "",
        files: Annotated[Sequence[str], Field(description="Files to start from, existing or new.")] = (),
        check: _Check = "",
        repo: _Repo = "",
    ) -> JobStatus:
        """Hand over a change, which may span many files. It is made on a draft and tested in a sandbox, in the
        background. Follow it with `status`. Nothing is written to the repository until you call `apply`."""
        return self._begin(repo, "run" if task.strip() else "fix", task, files, check)

    def refactor(
        self,
        operations: Annotated[list[str] | str, Field(description=_OPERATIONS)],
        check: _Check = "",
        repo: _Repo = "",
    ) -> JobStatus:
        """Rename, move, merge or delete code, change a signature, or rewrite a pattern, exactly and in every file that
        it concerns. Uses no model. It is made on a draft and checked, and places that it is unsure of are listed.
        Nothing is written to the repository until you call `apply`."""
        text = operations if isinstance(operations, str) else "\n".join(operations)
        return self._begin(repo, "refactor", text, (), check, WAIT_SECONDS)

    def verify(
        self,
        task: Annotated[str, Field(description="What the edits are for. Empty: to make the failing checks pass.")] = "",
        check: _Check = "",
        base: Annotated[str, Field(description="The commit or checkpoint to compare with.")] = "HEAD",
        repo: _Repo = "",
    ) -> JobStatus:
        """Judge your own uncommitted edits: runs the checks with and without them, and audits them for weakened
        tests. Uses no model, and changes nothing."""
        return self._begin(repo, "verify", task, (), check, WAIT_SECONDS, base)

    def status(
        self,
        job: _Job = "",
        wait: Annotated[float, Field(ge=0, description="The most seconds to wait for it; 20 at most.")] = WAIT_SECONDS,
        page: _Page = 1,
        repo: _Repo = "",
    ) -> JobStatus:
        """Wait for a job, and get its verdict with the evidence. Call it again while the verdict is `running`."""
        found = self._job(repo, job)
        found.wait(min(wait, WAIT_SECONDS))
        return found.status(page)

    def cancel(self, job: _Job = "", repo: _Repo = "") -> JobStatus:
        """Stop a job that is running. The repository stays as it was."""
        found = self._job(repo, job)
        found.cancel()
        found.wait(WAIT_SECONDS)
        return found.status()

    def diff(self, job: _Job = "", page: _Page = 1, repo: _Repo = "") -> Diff:
        """Show a finished job's change as a unified diff."""
        found = self._ended(repo, job)
        history = History.at(found.project, found.run)
        lines = shown_diff(history.draft, history.secrets(found.project)).splitlines(keepends=True)
        shown, more = paged([piece for line in lines for piece in pieces(line)], page)
        return Diff(verdict=found.status().verdict, job=found.run, diff="".join(shown), next_page=more)

    def apply(self, job: _Job = "", repo: _Repo = "") -> Done:
        """Write a finished job's change to the repository. It refuses a change that failed, and writes nothing if one
        of its files has been edited since."""
        found = self._ended(repo, job)
        history = History.at(found.project, found.run)
        if history.draft and not (history.finished and history.finished.verdict.outcome.is_applicable):
            status = found.status()
            cause = f"Job {found.run} is {status.verdict}: {status.reason}"
            raise SetupError(cause, "Only the user can apply it, with `residents apply`.")
        return Done(
            summary=brief(" ".join(apply_run(found.project, history, (), force=False, and_commit=False)), 5_000)
        )

    def undo(
        self, job: Annotated[str, Field(description="If given, only this job is taken back.")] = "", repo: _Repo = ""
    ) -> Done:
        """Take back the change that was applied last. It writes nothing if one of its files has been edited since."""
        found = self._job(repo, job) if job else None
        project = found.project if found else Project(self._root(repo))
        if found and not ((last := project.journal.last) and last.run == found.run):
            raise SetupError(f"Job {found.run} is not the last that was applied.", "Nothing was taken back.")
        if not found and (last := project.journal.last) and not Detached.of(project, last.run).exists:
            raise SetupError(f"The last change, {last.run}, is the user's own.", "If they want it undone, name it.")
        entry = restore.undo(project)
        return Done(summary=brief(f"Took back job {entry.run}: {listed(entry.paths, 20)}.", 5_000))

    def _begin(
        self,
        repo: str,
        job: DetachedJob,
        text: str,
        files: Sequence[str],
        check: str = "",
        wait: float = 0,
        base: str = "",
    ) -> JobStatus:
        project, flags = Project(self._root(repo)), self._flags | ({"check": [check]} if check.strip() else {})
        run_request = request_for(project, job, text, files, flags)
        if job != "verify":
            run_request.settings.check_models()
        request = DetachedRequest(
            str(project.tree.root), run_request.run, job, text, [*files], flags, bool(check.strip()), base
        )
        with self._starting:
            if len(going := [run for run in project.runs()[-50:] if Job(project, run).is_going]) >= _MOST_JOBS:
                raise SetupError(f"These jobs are running already: {listed(going)}.", "Wait for one, or cancel it.")
            Detached.of(project, run_request.run).start(request)
        started = Job(project, run_request.run)
        started.wait(wait)
        return started.status()

    def _root(self, name: str) -> Path:
        found = [root for root in self.roots if not name or name.rstrip("/") in (str(root), root.name, ".")]
        if not found and "\0" not in name:
            found = [root for root in self.roots if root == real(Path(name))]
        if len(found) != 1:
            cause = "Say which repository is meant." if found else f"{name!r} is not among this server's repositories."
            raise SetupError(cause, f"Give `repo` one of: {listed(map(str, self.roots), 10)}.")
        return found[0]

    def _job(self, repo: str, name: str) -> Job:
        """An id is enough to tell the repository."""
        owners = [str(root) for root in self.roots if name and not repo and name in Project(root).runs()]
        if name and not repo and not owners and len(self.roots) > 1:
            raise SetupError(f"There is no job {name!r}.", "Give the whole id.")
        project = Project(self._root(owners[0] if owners else repo))
        if not project.runs():
            raise SetupError("There has been no job here.", "`start` begins one.")
        return Job(project, project.find_run(name or None))

    def _ended(self, repo: str, name: str) -> Job:
        job = self._job(repo, name)
        if not name and not job.is_going:
            job = Job(job.project, History.latest_change(job.project).run)
        if job.is_going:
            raise SetupError(f"Job {job.run} is still running.", "Wait for it with `status`.")
        return job


def _files(found: Sequence[Lead], order: str, page: int) -> FileList:
    leads, more = paged([ListedFile(path=brief(file.path, 3_000), why=brief(file.why, 500)) for file in found], page)
    return FileList(summary=f"{counted(len(found), 'file')}, {order}.", files=leads, next_page=more)
