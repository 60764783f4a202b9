"""Against Harbor's and SWE-bench's own classes. They need Python 3.12, so `.ci/run` gives them an environment."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path, PurePosixPath

import pytest

from tests.support.batches import batch_words, write_tasks
from tests.support.projects import git, repository
from tests.support.scenario import CALCULATOR, FIX_ADD, UNITTEST, command, script_of
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.full


def environment_in(folder):
    """Harbor's interface, with a folder of this machine in place of a container."""
    from harbor.environments.base import BaseEnvironment, ExecResult

    class Local(BaseEnvironment):
        def __init__(self):
            self.default_user = None

        async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            options = {"cwd": folder, "env": os.environ | {"PATH": path} | (env or {}), "stdout": -1, "stderr": -1}
            process = await asyncio.create_subprocess_exec("bash", "-c", command, **options)
            out, err = await process.communicate()
            return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)

        async def upload_file(self, source_path, target_path):
            shutil.copy(source_path, target_path)

        async def upload_dir(self, source_dir, target_dir):
            shutil.copytree(source_dir, target_dir, dirs_exist_ok=True)

    Local.__abstractmethods__ = frozenset()
    return Local()


async def test_the_harbor_agent_installs_runs_and_leaves_a_valid_trajectory(tmp_path):
    pytest.importorskip("harbor")
    from harbor.agents.installed.base import NonZeroAgentExitCodeError
    from harbor.models.agent.context import AgentContext
    from harbor.utils.trajectory_validator import TrajectoryValidator

    from residents.harbor import ResidentsAgent

    assert shutil.which("uv", path=Path(sys.executable).parent), "or the agent would fetch it"

    async def trial(name, replies, flags=""):
        root, logs = repository(tmp_path / name, CALCULATOR), tmp_path / f"{name}-logs"
        logs.mkdir()
        with ScriptedServer(script_of(replies)) as server:
            flags = f"--base-url {server.url} --check '{UNITTEST}' --file calc.py {flags}"
            agent = ResidentsAgent(logs, model_name="scripted", environment_logs_dir=PurePosixPath(logs), flags=flags)
            agent.home, context = str(tmp_path / "agent"), AgentContext()
            if not Path(agent.home).exists():
                await agent.install(environment_in(root))
            await agent.run("Fix the tests; don't run `touch x` or $(touch y).", environment_in(root), context)
        agent.populate_context_post_run(context)
        validator = TrajectoryValidator()
        assert validator.validate(logs / "trajectory.json"), validator.get_errors()
        assert not [*root.glob("[xy]")]
        return context, json.loads((logs / "trajectory.json").read_text())

    context, trajectory = await trial("solved", {"calc.py": FIX_ADD})
    assert context.metadata == {"outcome": "autonomous_verified_success"}
    assert context.n_input_tokens == trajectory["final_metrics"]["total_prompt_tokens"] > 0
    assert [turn["agent"]["name"] for turn in trajectory["subagent_trajectories"]] == ["calc.py", "harness:reviewer"]
    assert "a + b" in (tmp_path / "solved/calc.py").read_text()
    assert (await trial("unsolved", {}))[0].metadata == {"outcome": "failed"}
    with pytest.raises(NonZeroAgentExitCodeError):
        await trial("broken", {}, "--rounds 0")


def test_swe_bench_reads_the_instances_that_we_read_and_our_predictions(tmp_path):
    utils = pytest.importorskip("swebench.harness.utils")
    from swebench.types import SWEbenchInstance

    root = repository(tmp_path / "testbed", CALCULATOR)
    known = {
        "instance_id": "o__r-1",
        "repo": "o/r",
        "base_commit": git(root, "rev-parse", "HEAD").strip(),
        "problem_statement": "Fix the failing tests in calc.py.",
    }
    write_tasks(tmp_path, [json.dumps(dict.fromkeys(SWEbenchInstance.__annotations__, "") | known)])
    with ScriptedServer(script_of({"calc.py": FIX_ADD})) as server:
        command(*batch_words(tmp_path, server, "--repo", root, "--check", UNITTEST))
    (instance,) = utils.load_swebench_dataset(str(tmp_path / "tasks.jsonl"))
    (prediction,) = utils.get_predictions_from_file(str(tmp_path / "out/predictions.jsonl"), "", "test")
    assert prediction["instance_id"] == instance["instance_id"]
    assert "+    return a + b" in prediction["model_patch"]
