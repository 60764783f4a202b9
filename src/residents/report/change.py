"""A change as it may be shown to others: with no secret in it."""

import re
from collections.abc import Iterable

from residents.episode.objects import digest_of
from residents.episode.secrets import MASK, Secrets
from residents.report.episode import ChangedFile
from residents.workspace.draft import Draft, File
from residents.workspace.patch import readable_diff, unified_diff
from residents.workspace.secret_files import looks_secret


def changed_files(draft: Draft, secrets: Secrets) -> tuple[ChangedFile, ...]:
    withheld, moves = _withheld(draft, secrets), draft.moves

    def digest(path: str, file: File | None) -> str | None:
        """Empty for a file that holds a secret, since a short one could be guessed from the hash."""
        return file and ("" if path in withheld or _has_secret(file, secrets) else digest_of(file.data))

    files: list[ChangedFile] = []
    for path, change in sorted(draft.changes.items()):
        diff = "" if path in moves else shown_diff(draft.only([path, change.moved_from]), secrets)
        lines = diff.partition("\n@@")[2].split("\n")
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        sums = digest(path, change.before), digest(path, change.after)
        files.append(ChangedFile(path, change.moved_from, *sums, added, removed, diff, path in withheld))
    return tuple(files)


def shown_diff(draft: Draft, secrets: Secrets) -> str:
    hidden = sorted(filter(looks_secret, draft.paths))
    notes = "".join(
        f"diff --git a/{path} b/{path}\nNot shown, because this file may hold secrets.\n" for path in hidden
    )
    return secrets.mask(readable_diff(draft.without(hidden))) + notes


def masked_patch(draft: Draft, secrets: Secrets, folder: str) -> bytes:
    return _bytes(secrets.mask(_text(unified_diff(draft.without(_withheld(draft, secrets)), folder))))


def unmasked_patch(patch: bytes, originals: Iterable[File]) -> bytes:
    """Restores the secrets that the original files hold. Other secrets stay masked."""
    text, lines = _text(patch), [line for file in originals for line in _text(file.data).split("\n")]
    values: dict[str, str] = {}
    for line in (line[1:] for line in text.split("\n") if line[:1] in " -" and MASK.search(line)):
        shape = re.compile("(.+?)".join(map(re.escape, MASK.split(line))), re.DOTALL)
        if found := next(filter(None, map(shape.fullmatch, lines)), None):
            values |= dict(zip(MASK.findall(line), found.groups(), strict=True))
    return _bytes(MASK.sub(lambda mask: values.get(mask[0], mask[0]), text))


def adds_masks(patch: bytes) -> bool:
    """Whether the patch adds a masked secret that the original files lack, and that so cannot be restored."""
    lines = _text(patch).split("\n")
    old, new = ({mask for line in lines if line[:1] in signs for mask in MASK.findall(line)} for signs in (" -", "+"))
    return not new <= old


def _withheld(draft: Draft, secrets: Secrets) -> set[str]:
    """The paths to leave out: files of secrets, and binary files that hold one, since those cannot be masked."""
    files = ((path, file) for path, change in draft.changes.items() for file in (change.before, change.after) if file)
    hidden = {path for path, file in files if looks_secret(path) or (b"\0" in file.data and _has_secret(file, secrets))}
    return draft.changes.keys() - draft.reverted(hidden).changes.keys()


def _has_secret(file: File, secrets: Secrets) -> bool:
    text = _text(file.data)
    return secrets.mask(text) != text


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
