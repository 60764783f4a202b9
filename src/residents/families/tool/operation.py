"""What a tool can do, and what came of doing it."""

import json
from dataclasses import dataclass, field
from typing import Any, Protocol

from residents.library.entry import Entry
from residents.library.stored import Stored
from residents.workspace.draft import Draft

CATALOGUE = "operations.json"

Arguments = dict[str, Any]
Schema = dict[str, Any]


@dataclass(frozen=True)
class ToolOperation:
    name: str
    description: str
    parameters: dict[str, Schema]
    required: tuple[str, ...] = ()
    may_write: bool = True
    is_open: bool = False  # it takes other arguments too
    route: dict[str, Any] = field(default_factory=dict[str, Any])  # its connector's own

    def is_write_for(self, entry: Entry) -> bool:
        """Unless the user has declared that it only reads."""
        return self.may_write and not entry.says_reads(self.name)

    def call(self, arguments: Arguments) -> str:
        return f"{self.name} {json.dumps(arguments, ensure_ascii=False, sort_keys=True)}"


class Catalogue(Stored):
    """The operations as they were when the tool was added, so that a server cannot later relabel a write as a read."""

    operations: tuple[ToolOperation, ...]


@dataclass(frozen=True)
class ToolListing:
    """What a tool says about itself when it is added."""

    name: str
    description: str
    source: dict[str, Any]
    operations: list[ToolOperation]
    remark: str = ""


@dataclass(frozen=True)
class ToolResult:
    text: str
    data: Any = None  # where the text is JSON
    is_error: bool = False
    is_uncertain: bool = False  # an error after which a write may have been made
    finding: str = ""  # an error that may itself be the answer, such as `HTTP 404`
    next_url: str = ""
    remarks: tuple[str, ...] = ()  # the harness's own, such as that a part is missing


class Connector(Protocol):
    async def may_write(self, operation: ToolOperation) -> bool: ...

    async def call(
        self, operation: ToolOperation, arguments: Arguments, draft: Draft, page_url: str = ""
    ) -> ToolResult:
        """Raises `UnsentError` where it had no effect, and `UnreachableError` where that is not known."""
        ...

    async def aclose(self) -> None: ...


def json_in(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def as_map(value: Any) -> dict[str, Any]:
    """The value if it is a dictionary, or else an empty one: outside documents may hold anything."""
    held: Any = value
    return {str(key): item for key, item in held.items()} if isinstance(value, dict) else {}
