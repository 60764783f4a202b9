"""An episode as a folder: one file for each record, the patch, the schema, and a manifest with their hashes."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from residents.domain.errors import ResidentsError, SetupError, refuse_newer
from residents.domain.wording import listed
from residents.episode.objects import digest_of, write_whole
from residents.report.episode import FORMAT, Episode

PATCH, SCHEMA, MANIFEST = "patch.diff", "schema.json", "manifest.json"
_ADAPTER = TypeAdapter(Episode)
_RECORDS = {f"{field.name}.json": field.name for field in fields(Episode) if field.name != "manifest"}
_FILES = {*_RECORDS, PATCH, SCHEMA}


class AlteredError(ResidentsError):
    """A package is not as it was exported."""


@dataclass(frozen=True)
class Package:
    episode: Episode
    patch: bytes

    def write(self, folder: Path) -> None:
        """Into a new or empty folder, or over an earlier package."""
        there = {path.name for path in folder.iterdir()} if folder.is_dir() else set[str]()
        if folder.is_file() or (there and not (MANIFEST in there and SCHEMA in there and there <= {MANIFEST, *_FILES})):
            raise SetupError(f"{folder} holds something other than an exported run.", "Name a new folder with --out.")
        records = as_json(self.episode)
        files = {file: _dumped(records[name]) for file, name in _RECORDS.items()}
        files |= {PATCH: self.patch, SCHEMA: _dumped(schema())}
        sums = {name: digest_of(data) for name, data in sorted(files.items())}
        for name, data in {**files, MANIFEST: _dumped(records["manifest"] | {"files": sums})}.items():
            write_whole(folder / name, data)

    @staticmethod
    def read(folder: Path) -> "Package":
        manifest = _manifest_in(folder)
        files = {name: path.read_bytes() for name in _FILES if (path := folder / name).is_file()}
        if altered := sorted(n for n in _FILES if n not in files or digest_of(files[n]) != manifest["files"].get(n)):
            raise AlteredError(f"Changed or missing since the export: {listed(altered, 12)}.", "Export the run again.")
        try:
            records = {name: json.loads(files[file]) for file, name in _RECORDS.items()}
            return Package(_ADAPTER.validate_python(records | {"manifest": manifest}), files[PATCH])
        except ValueError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else "A record"
            raise AlteredError(f"{where} does not match the schema.", "Export the run again.") from error


def as_json(episode: Episode) -> dict[str, Any]:
    return _ADAPTER.dump_python(episode)


def schema() -> dict[str, Any]:
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": f"urn:residents:episode:{FORMAT}"}
    return head | _ADAPTER.json_schema(mode="serialization")


def _dumped(value: object) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


def _manifest_in(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise SetupError(
            f"{folder} has no {MANIFEST}, so it is not an exported run.", "Make one with `residents export`."
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        refuse_newer(f"The package {folder}", manifest["format"], FORMAT)
        return manifest | {"files": dict(manifest["files"])}
    except (ValueError, LookupError, TypeError) as error:
        raise AlteredError(f"{MANIFEST} is damaged.", "Export the run again.") from error
