"""Faults of the set-up that build tools and package managers report before any test runs."""

import re

from residents.checks.declarations import dependencies_in
from residents.checks.managers import node_manager
from residents.checks.subprojects import SubProject, folder_of
from residents.domain.errors import SetupError
from residents.domain.evidence import CheckRun
from residents.domain.wording import first_line
from residents.workspace.tree import Tree

_FETCH = "The sandbox cannot download into your caches: run `{}` in the project first."
_REMEDIES = {
    r"go: download go1.*|go: .*requires go >= .*": "Install the version of Go that go.mod asks for.",
    r"(?:go: |\S+\.go:\d+:\d+: ).*(?:dial tcp|read-only file system|module lookup disabled).*": (
        _FETCH.format("go mod download")
    ),
    r".*missing go\.sum entry.*|go: updates to go\.mod needed.*": _FETCH.format("go mod tidy"),
    r"error: (?:failed to (?:get|download|load source for|unpack package)|no matching package named) .*": (
        _FETCH.format("cargo fetch")
    ),
    r"error: (?:rustup could not choose|toolchain '.*' is not installed|.*could not (?:download|create temp) file).*": (
        "Install the project's Rust toolchain with `rustup toolchain install`."
    ),
    r"error: linker `.*` not found|\s*No CMAKE_\w+_COMPILER could be found.*": "Install a C and C++ compiler.",
    r"\[(?:ERROR|FATAL)\] .*(?:ould not (?:be resolved|resolve dependencies)|Non-resolvable|No plugin found for).*": (
        _FETCH.format("mvn test")
    ),
    r".*(?:JAVA_HOME .*not defined correctly|No compiler is provided|release version \d+ not supported"
    r"|invalid target release).*": "Install the JDK that the project asks for, and point JAVA_HOME at it.",
    r" {2}Could (?:NOT find \w+|not find a package configuration file).*": "Install that library's development files.",
    r" {2}CMake [\d.]+ or higher is required.*": "Install a newer CMake.",
    r"(?:Usage|Internal) Error: .*(?:running an install|present in your lockfile|state file).*": _FETCH.format(
        "yarn install"
    ),
    r'.*defines "packageManager".*|Usage Error: This project is configured to use .*': "Run `corepack enable`.",
    r"error: Failed to spawn: .*": _FETCH.format("uv sync"),
    r".*(?:No cached version .* offline mode|Plugin \[id: .* was not found|Could not install Gradle).*": (
        _FETCH.format("./gradlew test")
    ),
    r".*error NETSDK1004: .*": _FETCH.format("dotnet restore"),
    r".*(?:Could not find .* in locally installed gems|Bundler::GemNotFound|bundler: command not found).*": (
        _FETCH.format("bundle install")
    ),
    r".*(?:vendor/bin/phpunit: (?:not found|No such)|Failed opening required .*vendor/autoload).*": (
        _FETCH.format("composer install")
    ),
    r".*(?:SKIP: could not find python interpreter|Python interpreter \S+ not found).*": (
        "Install that Python, or name the test command inside an environment that you have with --check."
    ),
}
_NO_PACKAGE = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['"]?((?:@[\w.-]+/)?[\w.-]+).*"""
    r"|(?:node_modules/\.bin/|sh: (?:line )?\d+: )([\w-]+): (?:(?:command )?not found|No such file)"
)


def toolchain_fault(run: CheckRun, tree: Tree) -> SetupError | None:
    if run.exit_code == 0 or any(result.kind == "test" for result in run.results):
        return None
    output = "\n".join([run.output, *(result.message for result in run.results)])
    faults = [(re.search(f"^(?:{sign})", output, re.MULTILINE), remedy) for sign, remedy in _REMEDIES.items()]
    project = SubProject(tree, folder_of(run.command))
    install = project.command(f"{node_manager(project)} install")
    faults += [(found, f"Run `{install}` in the project.") for found in _uninstalled(output, project)]
    for found, remedy in faults:
        if found:
            return SetupError(f"`{run.command}` could not start: {first_line(found[0], 300).rstrip('.')}.", remedy)
    return None


def _uninstalled(output: str, project: SubProject) -> list[re.Match[str]]:
    """A package that package.json does not declare may be one that the task is to create."""
    declared = dependencies_in(project.text("package.json"))
    absent = {name for name in declared if not project.nearest(f"node_modules/{name}")}
    absent |= {"tsc"} if "typescript" in absent else set()
    return [found for found in _NO_PACKAGE.finditer(output) if (found[1] or found[2]) in absent]
