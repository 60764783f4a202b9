"""Whether a change solves a task. The answer comes from a fresh copy, in the sandbox."""

from collections.abc import Mapping
from contextlib import closing

from residents.app.project import Project
from residents.app.sandboxes import open_project_sandbox
from residents.app.settings import Settings
from residents.bench.scratch import scratch_project
from residents.bench.tasks import BenchTask, put
from residents.domain.paths import is_test
from residents.workspace.draft import Draft, File


async def passes(task: BenchTask, changes: Mapping[str, File | None], settings: Settings) -> bool:
    """`changes` maps each path to its new state, or to None where it is deleted."""
    spec = task.spec
    with scratch_project(task) as scratch:
        root = scratch.tree.root
        for path, file in changes.items():
            if spec.judge or not is_test(path):
                put(root, path, file)
        for path, text in spec.hidden.items():
            put(root, path, File(text.encode()))
        project = Project(root)  # a tree is listed only once
        with closing(await open_project_sandbox(project, settings, project.log("judge"))) as sandbox:
            for command in [spec.judge] if spec.judge else spec.check:
                if (await sandbox.run(command, Draft(), timeout=settings.timeout)).exit_code != 0:
                    return False
    return True
