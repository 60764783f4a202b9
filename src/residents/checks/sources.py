"""The repository as a command saw it: which names in its output are our files, and what their lines say."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from residents.checks.normalize import normalize
from residents.domain.evidence import Frame
from residents.domain.wording import clip, first_line
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree, looks_secret

MAX_MESSAGE = 600
MAX_MESSAGE_LINES = 12
MAX_TRACE = 2000
MAX_TRACE_FRAMES = 8

_INSTALLED = re.compile(r"(^|/)(site-packages|dist-packages|node_modules)/")
# pytest has said where the values differ before it prints them whole.
_PADDING = re.compile(r"^ *Full diff:.*(?:\n(?!caused by ).*)*|^ *\? [ ^+-]*$|^ *Use -v+ to .*", re.MULTILINE)
_PLACE = re.compile(
    r'File "(?P<file>[^"\n]{1,500})", line (?P<number>\d{1,9})(?:,? in (?P<function>\S+))?'
    r"|(?<![\w./@+-])(?P<path>[\w./@+-]{1,500})[:(](?P<line>\d{1,9})\b(?:: in (?P<caller>\S+))?"
)


class Sources:
    def __init__(self, tree: Tree, draft: Draft, files: Iterable[str], exchange: str = "") -> None:
        self.root = tree.root.as_posix()
        self._tree, self._draft, self._exchange = tree, draft, exchange
        gone = {path for path, change in draft.changes.items() if change.after is None}
        self.files = {*files, *draft.changes} - gone
        self.changed = set(draft.changes) - draft.moves.keys()
        self._texts: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self._by_name[path.rpartition("/")[2]].append(path)

    def holds(self, path: str) -> bool:
        return path in self.files and not _INSTALLED.search(path) and not looks_secret(path)

    def find(self, name: str, folders: Sequence[str] = ()) -> str | None:
        """The file that a tool means, which may have run in one of `folders`, or in one that we do not know."""
        namesakes = self._by_name.get(name.rpartition("/")[2], ())
        if not namesakes:
            return None
        for folder in (*folders, ""):
            path = posixpath.relpath(posixpath.join(self.root, folder, name), self.root)
            if self.holds(path):
                return path
        ending = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))
        matches = [path for path in namesakes if f"/{path}".endswith(ending)]
        return matches[0] if len(matches) == 1 and self.holds(matches[0]) else None

    def named(self, name: str) -> list[str]:
        return sorted(filter(self.holds, self._by_name.get(name, ())))

    def nearest(self, ending: str, place: str) -> str | None:
        """Of the files whose path ends so, the one that shares the most folders with `place`."""
        found = [path for path in self.named(ending.rpartition("/")[2]) if f"/{path}".endswith(f"/{ending}")]
        return max(found, key=lambda path: _shared(path.split("/"), place.split("/")), default=None)

    def source_of_script(self, file: str) -> str:
        """A script that was built into an ignored folder is known by the TypeScript that it came from."""
        path = posixpath.relpath(file or ".", self.root)
        if self.holds(path):
            return path
        *folders, stem = posixpath.splitext(path)[0].split("/")
        found = [path for suffix in (".ts", ".tsx", ".mts", ".cts") for path in self.named(stem + suffix)]
        return max(
            found, key=lambda path: _shared(path.split("/")[-2::-1], folders[::-1]), default=self.normalize(path)
        )

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = text_of(path, self._tree.current(path, self._draft))
        return self._texts[path]

    def original(self, path: str) -> str:
        return text_of(path, self._tree.read(path))

    def has_copy_of(self, name: str, data: bytes) -> bool:
        """Only a draft's file or a test's input counts: a report that was left in the tree may well come out equal."""
        files = (path for path in self.named(name) if path in self.changed or re.search(r"resources/|fixtures/", path))
        return any((file := self._tree.current(path, self._draft)) and file.data == data for path in files)

    def stack_in(self, text: str, folders: Sequence[str] = ()) -> tuple[Frame, ...]:
        """Outermost first. All but Python print the innermost first."""
        frames = self.frames_in(unquote(text).replace("file://", ""), folders)
        return frames if re.search(r"\.py\b", text) else frames[::-1]

    def frames_in(self, text: str, folders: Sequence[str] = ()) -> tuple[Frame, ...]:
        """From Python tracebacks, and from anything of the form `path:line`."""
        frames: list[Frame] = []
        for match in _PLACE.finditer(text.replace(f"{self.root}/", "")):
            if path := self.find(match["file"] or match["path"], folders):
                function = match["function"] or match["caller"] or ""
                frames.append(Frame(path, int(match["number"] or match["line"]), function))
        return tuple(dict.fromkeys(frames))

    def normalize(self, text: str) -> str:
        return normalize(text, self.root, self._exchange)

    def message(self, text: str) -> str:
        lines = [line.rstrip() for line in self.normalize(_PADDING.sub("", text)).splitlines() if line.strip()]
        return clip("\n".join(_abridged(lines)), MAX_MESSAGE)

    def trace(self, frames: Sequence[Frame], message: str) -> str:
        """The outermost and innermost frames with their source lines, then the message."""
        shown = [self._show(frame) for frame in frames]
        if len(shown) > MAX_TRACE_FRAMES:
            shown[2 : 2 - MAX_TRACE_FRAMES] = ["..."]
        return clip("\n".join([*shown, message]), MAX_TRACE)

    def _show(self, frame: Frame) -> str:
        source = first_line("".join(self.text(frame.path).split("\n")[frame.line - 1 : frame.line]))
        place = f"{frame.path}:{frame.line}" + (f" in {frame.function}" if frame.function else "")
        return f"{place}\n    {source}" if source else place


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = list(zip(one, other, strict=False))
    return next((index for index, (left, right) in enumerate(pairs) if left != right), len(pairs))


def _abridged(lines: list[str]) -> list[str]:
    """A long message keeps its start, and the line that names its cause."""
    if len(lines) <= MAX_MESSAGE_LINES:
        return lines
    return [*lines[:MAX_MESSAGE_LINES], "...", *(x for x in lines[MAX_MESSAGE_LINES:] if x.startswith("caused by "))]
