"""The test commands of projects in other languages than Python, by their manifests."""

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from residents.checks.declarations import dependencies_in, package_section
from residents.checks.managers import node_manager
from residents.checks.subprojects import SubProject

_CMAKE = 'cmake -S . -B "$TMPDIR/build" && cmake --build "$TMPDIR/build" && ctest --test-dir "$TMPDIR/build"'
_SCRIPT_TEST = re.compile(r"(?:(?:^|/)(?:test|__tests__)/.*|[._-]test)\.[cm]?[jt]s$")
_GRADLE = ("settings.gradle*", "build.gradle*")
_DOTNET = ("*.sln", "*.slnx", "*.[cf]sproj")


def commands_of(project: SubProject) -> Iterator[tuple[str, bool]]:
    """Each test command, with whether its tools and packages are installed. None for a part of an outer build."""

    def is_top(*manifests: str) -> bool:
        return project.has(*manifests) and not any(outer.has(*manifests) for outer in project.above)

    def holds(ending: str, pattern: str) -> bool:
        return any(path.endswith(ending) and re.search(pattern, project.text(path), re.M) for path in project.files)

    if project.has("go.mod") and holds("_test.go", "^func "):
        yield "go test ./...", bool(shutil.which("go"))
    if is_top("Cargo.toml") and holds(".rs", r"#\[(?:\w+::)*test\b|^\s*//[/!] ```"):
        workspace = " --workspace" if re.search(r"^\[workspace\]", project.text("Cargo.toml"), re.MULTILINE) else ""
        yield f"cargo test{workspace}", bool(shutil.which("cargo"))
    if is_top("pom.xml") and any("src/test/" in path for path in project.files):
        maven = "./mvnw" if project.has("mvnw") and not shutil.which("mvn") else "mvn"
        yield f"{maven} --batch-mode test", bool(shutil.which("java"))
    elif is_top(*_GRADLE) and any(re.search(r"src/\w*[tT]est/", path) for path in project.files):
        yield f"{_gradle(project)} --offline --no-daemon --continue cleanTest test", bool(shutil.which("java"))
    if is_top("CMakeLists.txt") and holds("CMakeLists.txt", r"(?i)enable_testing\s*\(|include\s*\(\s*CTest"):
        yield _CMAKE, bool(shutil.which("cmake"))
    if is_top(*_DOTNET) and holds("proj", r"(?i)Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest"):
        yield "dotnet test --no-restore", bool(shutil.which("dotnet"))
    yield from _interpreted(project)
    yield from _node(project)


def last_resort(project: SubProject) -> list[str]:
    makefile = project.text("GNUmakefile") or project.text("makefile") or project.text("Makefile")
    if re.search(r"^(?:[\w.-]+ +)*test(?: +[\w.-]+)* *:(?!=)", makefile, re.MULTILINE):
        return ["make test"]
    justfile = project.text("justfile") or project.text("Justfile") or project.text(".justfile")
    return ["just test"] if re.search(r"^@?test(?: [^:\n]*)?:(?!=)", justfile, re.MULTILINE) else []


def _gradle(project: SubProject) -> str:
    """The wrapper would write to the folder that it downloads into, so what it has put there is run directly."""
    wanted = re.search(r"/(gradle-[\w.-]+)\.zip", project.text("gradle/wrapper/gradle-wrapper.properties"))
    downloaded = sorted(Path.home().glob(f".gradle/wrapper/dists/{wanted[1]}/*/*/bin/gradle")) if wanted else []
    program = shlex.quote(str(downloaded[0])) if downloaded else "./gradlew" if project.has("gradlew") else "gradle"
    return f'GRADLE_RO_DEP_CACHE="$HOME/.gradle/caches" {program}'


def _interpreted(project: SubProject) -> Iterator[tuple[str, bool]]:
    bundled = "bundle exec " * project.has("Gemfile")
    if any(re.fullmatch(r"spec/.*_spec\.rb", path) for path in project.files):
        yield f"{bundled}rspec", bool(shutil.which("bundle" if bundled else "rspec"))
    elif project.has("Rakefile") and any(re.fullmatch(r"test/.*\.rb", path) for path in project.files):
        yield f"{bundled}rake test", bool(shutil.which("ruby"))
    if project.has("phpunit.xml*", "phpunit.dist.xml"):
        is_vendored = project.has("vendor/bin/phpunit") or not shutil.which("phpunit")
        yield ("vendor/bin/phpunit", project.has("vendor/bin/phpunit")) if is_vendored else ("phpunit", True)


def _node(project: SubProject) -> Iterator[tuple[str, bool]]:
    if (project.folder and not project.has("package.json")) or any(map(_tests_its_workspace, project.above)):
        return
    needed, manager = dependencies_in(project.text("package.json")), node_manager(project)
    home = project.nearest("node_modules", ".pnp.cjs")
    is_ready = (not needed or home is not None) and bool(shutil.which("node") or shutil.which(manager))
    if _test_script(project):
        runner = manager if shutil.which(manager) or project.nearest(".pnp.cjs") else "npm"
        yield "bun run test" if runner == "bun" else f"{runner} test", is_ready
    elif runner := next((runner for runner in ("vitest", "jest") if runner in needed), ""):
        owner = project.nearest(f"node_modules/.bin/{runner}") or project
        up = "../" * len(project.path.relative_to(owner.path).parts)
        yield f"{up}node_modules/.bin/{runner}{' run' * (runner == 'vitest')}", is_ready
    else:
        inner = tuple(path.removesuffix("package.json") for path in project.files if path.endswith("/package.json"))
        tests = [
            project.text(path) for path in project.files if _SCRIPT_TEST.search(path) and not path.startswith(inner)
        ]
        for module, command in (("node:test", "node --test"), ("bun:test", "bun test")):
            if any(module in test for test in tests):
                yield command, is_ready


def _test_script(project: SubProject) -> str:
    script = package_section(project.text("package.json"), "scripts").get("test", "")
    return "" if "no test specified" in script else script


def _tests_its_workspace(project: SubProject) -> bool:
    return project.is_node_workspace and bool(_test_script(project))
