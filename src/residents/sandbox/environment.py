"""The variables and the home folder that a command gets."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

# Names are listed one by one, because a prefix would also let through tokens and settings such as CARGO_TARGET_DIR.
_ALLOWED = re.compile(
    r"PATH|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_[A-Z]+|LOCALE_ARCHIVE|SSL_CERT_(FILE|DIR)"
    r"|UV_PROJECT_ENVIRONMENT|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV)|PYENV_(ROOT|VERSION)|PYTHON(PATH|HASHSEED|UTF8|WARNINGS)"
    r"|DJANGO_SETTINGS_MODULE|CARGO_HOME|RUSTUP_(HOME|TOOLCHAIN|AUTO_INSTALL)|RUSTFLAGS"
    r"|GO(ROOT|PATH|MODCACHE|FLAGS|TOOLCHAIN|WORK|EXPERIMENT)|CMAKE_(PREFIX_PATH|GENERATOR|BUILD_TYPE)"
    r"|CGO_ENABLED|NODE_(PATH|OPTIONS)|NVM_(DIR|BIN)|VOLTA_HOME|PLAYWRIGHT_BROWSERS_PATH|JAVA_HOME|MAVEN_HOME"
    r"|CLASSPATH|GEM_(HOME|PATH)|RBENV_(ROOT|VERSION)|DOTNET_ROOT|CC|CXX|(C|CXX|CPP|LD)FLAGS|LD_LIBRARY_PATH"
    r"|PKG_CONFIG_PATH|SDKROOT|DEVELOPER_DIR|BUNDLE_(PATH|GEMFILE)|POETRY_(CACHE_DIR|VIRTUALENVS_PATH)|HATCH_DATA_DIR"
)
_FOR_THE_NETWORK = re.compile(r"(https?|all|no)_proxy|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS", re.IGNORECASE)
_OF_A_TERMINAL = re.compile("TERM|COLORTERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|EDITOR|VISUAL|PAGER|CI")
# A draft's files are newer than the environment, which these tools would take for a reason to install into it.
NO_INSTALLS = {"UV_NO_SYNC": "1", "pnpm_config_verify_deps_before_run": "false"}
_UNATTENDED = {
    "CI": "1",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PYTHONUNBUFFERED": "1",  # what was printed before a deadline is kept
}


def allowed_environment(granted: Collection[str], network: bool) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _ALLOWED.fullmatch(name) or (network and _FOR_THE_NETWORK.fullmatch(name))
    }
    if sys.platform == "darwin":  # Seatbelt does not take `::ffff:127.0.0.1` for loopback
        inherited["JAVA_TOOL_OPTIONS"] = "-Djava.net.preferIPv4Stack=true"
    chosen = {name: os.environ[name] for name in granted if name in os.environ}
    return {"PATH": os.defpath, "LANG": "C.UTF-8"} | inherited | _UNATTENDED | chosen


def interactive_environment(environment: Mapping[str, str], granted: Collection[str]) -> dict[str, str]:
    """For a command that a person watches: it may ask, and use colours."""
    kept = {name: value for name, value in environment.items() if name not in _UNATTENDED or name in granted}
    return kept | {name: value for name, value in os.environ.items() if _OF_A_TERMINAL.fullmatch(name)}


def link_back(private: Path, original: Path, visible: Iterable[Path]) -> None:
    """Make `private` stand in for `original`, with a link to each thing in it that the command may see."""
    paths = set(visible)
    if original in paths and original.is_dir():
        paths |= set(original.iterdir())
    for path in sorted(path for path in paths if original in path.parents):
        link = private / path.relative_to(original)
        steps = (private / step for step in path.relative_to(original).parents)
        if not any(step.is_symlink() for step in steps) and not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
