"""From the name after `local:` to a GGUF file on disk, downloaded and converted if need be."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from filelock import FileLock

from residents.domain.errors import SetupError
from residents.domain.wording import listed
from residents.episode.events import Noted, Working
from residents.episode.log import Listener
from residents.episode.objects import digest_of
from residents.models.choice import is_hub_id
from residents.models.embedded import hub

DEFAULT = "HuggingFaceTB/SmolLM3-3B"
EARLIER_DEFAULTS = (
    "ibm-granite/granite-3.3-2b-instruct",
    "unsloth/Qwen3.5-4B-GGUF/Qwen3.5-4B-Q4_K_M.gguf",
    "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
)
CONVERSION = 1  # raise only if older converted files stop working: users may have to download again
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.\w+$)")


def obtain(name: str, notify: Listener) -> tuple[str, Path]:
    """The model's name and its file. "" names the default."""
    if name:
        return name, _from_hub(name, notify) if is_hub_id(name) else _from_disk(Path(name), notify)
    earlier = None if is_cached(DEFAULT) else next(filter(is_cached, EARLIER_DEFAULTS), None)
    if earlier is None:
        return DEFAULT, _from_hub(DEFAULT, notify)
    notify(Noted(f"The default model is now {DEFAULT}. To keep the one you have, pass --model local:{earlier}."))
    try:
        return DEFAULT, _from_hub(DEFAULT, notify)
    except SetupError as error:  # an upgrade must not stop someone who works offline
        notify(Noted(f"{error.cause} Using {earlier} instead.", "warning"))
        return earlier, _from_hub(earlier, notify)


def is_cached(name: str) -> bool:
    return _converted(name).exists() or _cached(name) is not None


def is_ready(name: str) -> bool:
    """It needs no download and no conversion. "" names the default."""
    return _converted(name or DEFAULT).exists() or (name.endswith(".gguf") and Path(name).is_file())


def converted_models() -> list[str]:
    names = (path.stem.replace("--", "/") for path in sorted(_cache().glob("*.gguf")))
    return [name for name in names if is_hub_id(name)]


def _cache() -> Path:
    return platformdirs.user_cache_path("residents") / f"models-{CONVERSION}"


def _converted(name: str) -> Path:
    return _cache() / f"{name.replace('/', '--')}.gguf"


def _from_disk(path: Path, notify: Listener) -> Path:
    if path.is_file():
        return path
    names = os.listdir(path)  # noqa: PTH208
    if gguf := _best_gguf(names, str(path)):
        return path / gguf
    states = [(name, (stat := (path / name).stat()).st_size, stat.st_mtime_ns) for name in _source_files(names)]
    return _convert(path, _converted(digest_of(repr((path, states)).encode())[:24]), notify)


def _from_hub(name: str, notify: Listener) -> Path:
    if _converted(name).exists():
        return _converted(name)
    path = _cached(name) or _download(name, notify)
    return path if path.is_file() else _convert(path, _converted(name), notify)


def _cached(name: str) -> Path | None:
    """The GGUF file, or the folder of safetensors, if all of it is in the hub's cache."""
    repo, file = _split(name)
    folder = hub.cached_folder(repo)
    if folder is None or not folder.is_dir():
        return None
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    if gguf := file or _best_gguf(names, repo):
        return folder / gguf if set(_shards(gguf)) <= set(names) else None
    needed = _source_files(names)
    return folder if len(needed) > len(_DESCRIPTIONS) and set(needed) <= set(names) else None


def _download(name: str, notify: Listener) -> Path:
    repo, file = _split(name)
    names = [file] if file else hub.list_files(repo)
    gguf = file or _best_gguf(names, repo)
    wanted = _shards(gguf) if gguf else _source_files(names)
    if not gguf and len(wanted) == len(_DESCRIPTIONS):
        raise SetupError(f"{repo} holds no .gguf or .safetensors file.", "Name a repository of GGUF files.")
    sizes = {file: hub.size_of(repo, file) for file in wanted}
    notify(Noted(f"Downloading {name} ({hub.megabytes(sum(sizes.values()))}). It is kept, so this happens once."))
    paths: list[Path] = []
    for filename, size in sizes.items():
        if not gguf and len(paths) == len(_DESCRIPTIONS):
            from residents.models.embedded.convert import require_convertible

            require_convertible(paths[0].parent)
        paths.append(hub.download(repo, filename, size, notify))
    return paths[0] if gguf else paths[0].parent


def _convert(folder: Path, target: Path, notify: Listener) -> Path:
    if not target.exists():
        from residents.models.embedded.convert import convert

        notify(Working("Converting the model to GGUF (first use only)"))
        hub.require_space(_cache(), sum(p.stat().st_size for p in folder.glob("*.safetensors")), "XDG_CACHE_HOME")
        _cache().mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():  # another process may have done it meanwhile
                convert(folder, target)
    return target


def _split(name: str) -> tuple[str, str]:
    owner, repo, *file = name.split("/", 2)
    return f"{owner}/{repo}", "".join(file)


def _best_gguf(names: Iterable[str], place: str) -> str | None:
    """The only model among them, or else the one in the usual size."""
    found = sorted({_shards(name)[0] for name in names if name.endswith(".gguf") and "mmproj" not in name})
    usual = [name for name in found if "q4_k_m" in name.lower()]
    if len(found) > 1 and len(usual) != 1:
        raise SetupError(f"{place} holds several models: {listed(found)}.", f"Name one: local:{place}/{found[0]}.")
    return next(iter(usual or found), None)


def _source_files(names: Iterable[str]) -> list[str]:
    weights = {shard for name in names if name.endswith(".safetensors") and "/" not in name for shard in _shards(name)}
    return [*_DESCRIPTIONS, *sorted(weights)]


def _shards(name: str) -> list[str]:
    """All the files of a model that is split, from the name of any one."""
    if not (match := _SHARD.search(name)):
        return [name]
    return [_SHARD.sub(f"-{number:05}-of-{match[1]}", name) for number in range(1, max(int(match[1]), 1) + 1)]
