"""Residents as an agent of Harbor, which runs Terminal-Bench. Harbor needs Python 3.12 and is not installed with us."""

import json
import shlex
import tempfile
from importlib.metadata import requires, version
from pathlib import Path

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from pydantic import Field

from residents.models.choice import PREFIXES
from residents.models.providers import HOSTED
from residents.report.package import MANIFEST, Package
from residents.report.trajectory import trajectory

# uv brings its own Python, so the task's is left alone.
_INSTALL = """set -e; cd {home}; export UV_PYTHON_INSTALL_DIR=$PWD/python PATH="$PWD/uv:$PATH"
command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL=$PWD/uv sh
uv venv --quiet --python '>=3.11' venv && uv pip install --quiet --python venv {requirements}
echo "$PWD/code" > "$(echo venv/lib/python*/site-packages)/residents.pth"
mkdir -p state && chmod -R a+rX . && chmod 1777 state"""
# Statuses 1, 3 and 4 are verdicts. Harbor takes any status but 0 for a fault, and would not grade the task.
_RUN = """{residents} run - {flags} < {home}/task.txt > {logs}/result.json 2> {logs}/progress.txt; status=$?
{residents} export --out {logs}/episode; tail -n 5 {logs}/progress.txt >&2
case $status in 0|1|3|4) test -s {logs}/result.json;; *) exit $status;; esac"""


class ResidentsOptions(InstalledAgentOptions):
    flags: str = Field(default="", description="More flags for `residents run`, such as '--rounds 5'.")


class ResidentsAgent(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True)
    options_model = ResidentsOptions
    home = "/installed-agent"

    @staticmethod
    def name() -> str:
        return "residents"

    def version(self) -> str:
        return version("residents")

    async def install(self, environment: BaseEnvironment) -> None:
        """The container gets the very code that runs here."""
        await self.ensure_system_dependencies(environment, ("curl", "git"))
        await self.exec_as_root(environment, f"mkdir -p {self.home}/code/residents")
        await environment.upload_dir(Path(__file__).parent, f"{self.home}/code/residents")
        needed = [requirement for requirement in requires("residents") or () if "extra ==" not in requirement]
        needed += ["pydantic-ai-slim[google]"] if self._model.startswith("google:") else []
        await self.exec_as_root(environment, _INSTALL.format(home=self.home, requirements=shlex.join(needed)))

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "task.txt").write_text(instruction, encoding="utf-8")
            await environment.upload_file(Path(folder, "task.txt"), f"{self.home}/task.txt")
        flags = ["--json", "--yes", "--shell", "machine", *(["--model", self._model] if self._model else [])]
        command = _RUN.format(
            residents=f"RESIDENTS_HOME={self.home}/state {self.home}/venv/bin/python -P -m residents",
            flags=shlex.join([*flags, *shlex.split(self.options.flags)]),
            home=self.home,
            logs=shlex.quote(str(self.environment_logs_dir)),
        )
        names = [
            "RESIDENTS_API_KEY",
            *(HOSTED[p].key_variables if (p := self._model.partition(":")[0]) in HOSTED else ()),
        ]
        await self.exec_as_agent(environment, command, {name: key for name in names if (key := self._get_env(name))})

    def populate_context_post_run(self, context: AgentContext) -> None:
        if not (self.logs_dir / "episode" / MANIFEST).exists():
            return
        episode = Package.read(self.logs_dir / "episode").episode
        (self.logs_dir / "trajectory.json").write_text(json.dumps(trajectory(episode, self.version()), indent=1))
        usage = episode.outcome.usage
        context.n_input_tokens, context.n_output_tokens = usage.input_tokens, usage.output_tokens
        context.cost_usd, context.metadata = usage.cost, {"outcome": episode.outcome.outcome}

    @property
    def _model(self) -> str:
        """Harbor writes PROVIDER/NAME."""
        provider, _, name = (self.model_name or "").partition("/")
        provider = {"gemini": "google"}.get(provider, provider)
        return f"{provider}:{name}" if name and provider in PREFIXES else self.model_name or ""
