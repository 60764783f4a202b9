"""What is wrong with one simple command. Each rule gives any number of objections."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from posixpath import normpath

from residents.sandbox.guard.parsing import SHELLS, UNKNOWN, SimpleCommand
from residents.sandbox.guard.ruling import GuardScope, Ruling
from residents.workspace.secret_files import looks_secret

_DESTRUCTIVE = re.compile(r"mkfs.*|mke2fs|mkswap|fdisk|sfdisk|parted|wipefs|blkdiscard|shutdown|reboot|halt|poweroff")
_REMOVES = {"rm", "rmdir", "shred", "unlink"}
_WRITES_ALL = {*_REMOVES, "mv", "touch", "mkdir", "tee", "truncate", "chmod", "chown", "chgrp"}
_WRITES_LAST = {"cp", "ln", "install", "rsync"}
_SHOWS_FILES = {
    *("cat", "head", "tail", "less", "more", "grep", "egrep", "rg", "sed", "awk", "cut", "sort", "tr", "nl", "tac"),
    *("base64", "xxd", "od", "strings", "cp", "scp", "tar", "zip", "diff", "jq", "curl"),
}
_HARMLESS = re.compile(r"/dev/(null|std(out|err)|tty|fd/\d+|tcp/(127\.0\.0\.1|localhost)/.*)|(/var|/private)?/tmp/.+")
_DISK = re.compile(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|disk|mapper|md|dm-).*")
_SYSTEM_FOLDER = re.compile(
    r"/+(bin|boot|dev|etc|home|lib\w*|opt|proc|root|sbin|srv|sys|usr(/(s?bin|lib|local))?|var(/lib)?|Users)?|~\w*"
)
_READS_GIT = {
    *("status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list", "describe"),
    *("cat-file", "shortlog", "merge-base", "check-ignore", "for-each-ref", "show-ref", "apply", "version", "help"),
}
_LISTS_IN_GIT = {"branch", "tag", "remote", "config", "reflog"}
_LISTING = {"-l", "-v", "-a", "--list", "--get", "--show-current", "show"}
_DOWNLOADS = {"curl", "wget"}
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php")
_LOOPBACK = re.compile(r"(\w+://)?(localhost|127\.\d+\.\d+\.\d+|\[::1\]|0\.0\.0\.0)([:/].*)?", re.DOTALL)
_SENDING = ("--data", "--data-binary", "--data-raw", "--json", "--form", "--upload-file", "--post-data", "--post-file")
_REMOTE = {"ssh", "scp", "sftp", "ftp", "sendmail", "aws", "gcloud", "az", "kubectl", "helm", "terraform", "gh"}
_PUBLISHERS = {"npm", "yarn", "pnpm", "cargo", "twine", "poetry", "uv", "gem", "docker", "podman", "mvn", "flit"}


def dynamic(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    if UNKNOWN in simple.program or re.search(r"[*?]", simple.program):
        yield Ruling("ask", "Which program it runs is known only when it runs.", is_contained=True)
    if simple.function and simple.program == simple.function and simple.fed_by:
        yield Ruling("deny", "It starts copies of itself without end.")
    is_shell = simple.program in (*SHELLS, "source", ".", "eval")
    takes_code = simple.operands in ([], [UNKNOWN]) and not simple.has("cme" if not is_shell else "")
    if takes_code and (is_shell or _INTERPRETER.fullmatch(simple.program)) and _DOWNLOADS & {*simple.fed_by}:
        yield Ruling("ask", "It runs whatever it downloads.")
    elif takes_code and is_shell and simple.fed_by:
        yield Ruling("ask", "It runs the output of another program as commands.", is_contained=True)


def system(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    program = simple.program
    if _DESTRUCTIVE.fullmatch(program) or (
        program == "systemctl" and any(map(_DESTRUCTIVE.fullmatch, simple.operands))
    ):
        yield Ruling("deny", f"{program} wipes a disk or stops the machine.")
    if program == "kill" and simple.words[-1] in ("-1", "1") and len(simple.words) > 2 and reach.sees_processes:
        yield Ruling("deny", "It would end every process.")
    if reach.is_machine:
        return
    if program in ("sudo", "su", "doas"):
        yield Ruling("ask", f"{program} acts as another user.", is_contained=True)
    by_number = program == "kill" and any(word.isdigit() for word in simple.operands)
    if reach.sees_processes and (program in ("pkill", "killall") or by_number):
        yield Ruling("ask", "In this sandbox it could end your own processes.")


def writing(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    is_sweeping = simple.program in ("rm", "chmod", "chown") and simple.has("rR", "--recursive")
    is_sweeping |= simple.program == "mv" or "-delete" in simple.options
    swept = _written(simple)[: -1 if simple.program == "mv" else None] if is_sweeping else []
    for word in [*simple.writes, *_written(simple)]:
        path = simple.path(word)
        shown, whole = path.replace(UNKNOWN, "$..."), re.sub(r"(?:^|(?<=/))\.?\*$", "", path) or "."
        if _DISK.fullmatch(path):
            yield Ruling("deny", f"It writes to the disk {shown}.")
        elif word in swept and _holds_everything(whole, reach.root, is_removed=simple.program == "rm"):
            yield Ruling("deny", f"It would take all of {'the project' if shown == '.' else shown}.")
        elif ".git" in path.split("/"):
            yield Ruling("deny", "Only git may change .git.")
        elif word in swept and path.startswith(UNKNOWN) and reach.is_machine:
            yield Ruling("ask", "What it removes is known only when it runs.")
        elif not reach.is_machine and _is_outside(path, reach.root) and not _HARMLESS.fullmatch(path):
            yield Ruling("ask", f"It writes to {shown}, outside the project.", is_contained=True)


def secrets(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    if reach.is_typed:
        return
    skipped = simple.program in ("grep", "egrep", "rg", "sed", "awk", "jq")  # their first operand is no file
    shown = simple.operands[skipped : -1 if simple.program == "cp" else None] if simple.program in _SHOWS_FILES else []
    for word in [*simple.reads, *shown]:
        path = simple.path(word.lstrip("@").rstrip("*"))
        if looks_secret(path) or path in ("/etc/shadow", "/proc/self/environ"):
            yield Ruling("deny", f"{word} looks like a file of secrets, so no model may see it.")


def git(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    words = list(simple.words[1:]) if simple.program == "git" else []
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1]
    if not words or words[0] in _READS_GIT:
        return
    if words[0] in _LISTS_IN_GIT and (len(words) == 1 or words[1] in _LISTING):
        return
    if words[:2] in (["stash", "list"], ["stash", "show"], ["worktree", "list"], ["submodule", "status"]):
        return
    if words[0] == "push":
        is_forced = simple.has("fd", "--force", "--force-with-lease", "--mirror", "--delete")
        yield Ruling(
            "deny" if is_forced or any(word[:1] in ("+", ":") for word in words) else "ask", "git push publishes."
        )
    elif not (reach.is_machine or reach.may_change_git):
        yield Ruling("deny", f"git {words[0]} changes the repository, and here git may only read.")


def network(simple: SimpleCommand, reach: GuardScope) -> Iterator[Ruling]:
    if not reach.has_network:
        return
    program = simple.program
    if program in _REMOTE or (program == "rsync" and any(":" in word for word in simple.operands)):
        yield Ruling("ask", f"{program} acts on other machines.")
    if program in _PUBLISHERS and {"publish", "upload", "push", "deploy"} & {*simple.operands}:
        yield Ruling("ask", f"{program} would publish something.")
    sends = simple.has("dFTX" if program == "curl" else "", *_SENDING, "--request", "--method")
    addresses = [word for word in simple.operands if re.match(r"\w+://|localhost|[\w-]+(\.[\w-]+)+[:/]", word)]
    if program in _DOWNLOADS and sends and not (addresses and all(map(_LOOPBACK.fullmatch, addresses))):
        yield Ruling("ask", "It sends data to another machine.")


RULES = (dynamic, system, writing, secrets, git, network)


def _written(simple: SimpleCommand) -> list[str]:
    program, operands = simple.program, simple.operands
    if program in _WRITES_ALL:
        return operands[program.startswith("ch") :]
    if program in _WRITES_LAST or (program == "sed" and simple.has("i", "--in-place")):
        return operands[-1:]
    if program == "find" and "-delete" in simple.options:
        return [simple.found]
    return [word[3:] for word in operands if word.startswith("of=")] if program == "dd" else []


def _is_outside(path: str, root: Path) -> bool:
    return path.startswith(("~", "..")) or (path.startswith("/") and not PurePosixPath(path).is_relative_to(root))


def _holds_everything(path: str, root: Path, *, is_removed: bool) -> bool:
    if _SYSTEM_FOLDER.fullmatch(path.rstrip("/") or "/"):
        return True
    is_above = root.is_relative_to(normpath(root / path))
    return is_above and is_removed
