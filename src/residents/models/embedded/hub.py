"""Files from the Hugging Face hub, through its own cache."""

import os
import shutil
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, cast

import httpx2
import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import logging

from residents.domain.errors import SetupError
from residents.episode.events import Working
from residents.episode.log import Listener

_ASK_SECONDS = 15
_STEPS = 500
_OTHER_WAYS = "Or give --model local:FILE.gguf, a provider, or a server with --base-url."

constants.HF_HUB_DISABLE_TELEMETRY = True
logging.set_verbosity_error()


def cached_folder(repo: str) -> Path | None:
    """Where the files of the repository's main branch lie, as far as they were fetched."""
    home = Path(constants.HF_HUB_CACHE) / f"models--{repo.replace('/', '--')}"
    reference = home / "refs" / "main"
    return home / "snapshots" / reference.read_text(encoding="utf-8").strip() if reference.is_file() else None


def list_files(repo: str) -> list[str]:
    with _explained(repo):
        return [entry.rfilename for entry in hub.model_info(repo, timeout=_ASK_SECONDS).siblings or []]


def size_of(repo: str, name: str) -> int:
    with _explained(repo):
        return hub.get_hf_file_metadata(hub.hf_hub_url(repo, name), timeout=_ASK_SECONDS).size or 0  # pyright: ignore[reportUnknownMemberType]


def download(repo: str, name: str, size: int, notify: Listener) -> Path:
    def bar(initial: int = 0, **_: Any) -> _Bar:
        return _Bar(f"Downloading {repo}", initial, size, notify)

    require_space(Path(constants.HF_HUB_CACHE), size, "HF_HOME")
    with _explained(repo):
        return Path(hub.hf_hub_download(repo, name, tqdm_class=cast("Any", bar)))  # pyright: ignore[reportUnknownMemberType]


def require_space(folder: Path, size: int, variable: str) -> None:
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))).free
    if free < size:
        cause = f"The model needs {megabytes(size)} in {folder}, and {megabytes(free)} is free."
        raise SetupError(cause, f"Free some space, or point {variable} at another disk.")


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


@contextmanager
def _explained(repo: str) -> Generator[None]:
    try:
        yield
    except errors.HfHubHTTPError as error:
        cause = f"Hugging Face did not serve {repo} (HTTP {error.response.status_code})."
        raise SetupError(cause, f"Check the name; a gated model needs HF_TOKEN. {_OTHER_WAYS}") from error
    except errors.HFValidationError as error:
        raise SetupError(f"{repo} is not the name of a model on the hub.", "Write it as OWNER/REPO.") from error
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError, errors.XetDownloadError) as error:
        cause = f"Could not download {repo}: {str(error).partition(chr(10))[0].rstrip('.') or type(error).__name__}."
        raise SetupError(cause, f"Check the network and the disk, and try again. {_OTHER_WAYS}") from error


class _Bar:
    """Stands where the hub's library expects a tqdm bar."""

    def __init__(self, text: str, done: int, total: int, notify: Listener) -> None:
        self._text = text
        self._done = done
        self._total = total
        self._notify = notify

    def update(self, more: float) -> None:
        step = self._total // _STEPS + 1
        before, self._done = self._done, self._done + int(more)
        if self._done // step != before // step or self._done == self._total:
            self._notify(Working(self._text, self._done, self._total, "bytes"))

    def __enter__(self) -> Self:
        return self

    def _ignore(self, *arguments: Any, **options: Any) -> None:
        pass

    __exit__ = close = refresh = set_postfix_str = _ignore
