"""Turn a Llama-architecture folder of safetensors into one 8-bit GGUF file."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from residents.domain.errors import SetupError

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "I64": "<i8"}
_ROWS_AT_ONCE = 2048
_USE_GGUF = "Convert it with llama.cpp's convert_hf_to_gguf.py and pass the .gguf file."


def require_convertible(folder: Path) -> None:
    """Needs only the small files, so it can be asked before the weights are fetched."""
    config = _read_json(folder / "config.json")
    is_llama = config.get("model_type") == "llama" and not config.get("rope_scaling")
    if not is_llama or not _is_smollm_style(_read_json(folder / "tokenizer.json")):
        raise SetupError(f"{folder} is not a model of the SmolLM2 family, the only one converted here.", _USE_GGUF)


def convert(folder: Path, target: Path) -> None:
    try:
        require_convertible(folder)
        _write(folder, target)
    except (LookupError, TypeError, AttributeError, ValueError, struct.error, gguf.QuantError) as error:
        cause = f"The model in {folder} is damaged or incomplete ({type(error).__name__}: {error})."
        raise SetupError(cause, "Delete it and download it again.") from error


def _write(folder: Path, target: Path) -> None:
    config = _read_json(folder / "config.json")
    tokenizer = _read_json(folder / "tokenizer.json")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    # Spooling to a file keeps the converted weights out of memory.
    writer = gguf.GGUFWriter(partial, "llama", use_temp_file=True)
    try:
        _add_shape(writer, config)
        _add_vocabulary(writer, config, tokenizer, _read_json(folder / "tokenizer_config.json"))
        _add_weights(writer, config, folder)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}.", "Name a whole model folder or a .gguf file.") from error


def _is_smollm_style(tokenizer: dict[str, Any]) -> bool:
    splitter: dict[str, Any] = tokenizer.get("pre_tokenizer") or {}
    return [step["type"] for step in splitter.get("pretokenizers", [])] == ["Digits", "ByteLevel"]


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], chat: dict[str, Any]
) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := chat.get("chat_template"):
        writer.add_chat_template(template)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj.weight": config["num_attention_heads"], "k_proj.weight": config["num_key_value_heads"]}
    for source, stored in tensors_in(folder):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            raise SetupError(f"{folder} holds a tensor that is not known: {source}.", _USE_GGUF)
        if stored.ndim == 1:
            writer.add_tensor(name, _as_float32(stored))
            continue
        if count := heads.get(".".join(source.split(".")[-2:])):
            # llama.cpp rotates neighbouring pairs, where these weights rotate the two halves of a head.
            stored = stored.reshape(count, 2, -1, stored.shape[1]).swapaxes(1, 2).reshape(stored.shape)
        kind = gguf.GGMLQuantizationType.Q8_0
        starts = range(0, len(stored), _ROWS_AT_ONCE)
        blocks = [gguf.quantize(_as_float32(stored[at : at + _ROWS_AT_ONCE]), kind) for at in starts]
        writer.add_tensor(name, np.concatenate(blocks), raw_dtype=kind)


def tensors_in(folder: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    shards = sorted(folder.glob("*.safetensors"))
    if not shards:
        raise SetupError(f"{folder} holds no .gguf or .safetensors file.", "Name a whole model folder.")
    for shard in shards:
        with shard.open("rb") as file:
            (size,) = struct.unpack("<Q", file.read(8))
            header: dict[str, Any] = json.loads(file.read(min(size, shard.stat().st_size)))
            header.pop("__metadata__", None)
            for name, entry in header.items():
                start, end = entry["data_offsets"]
                file.seek(8 + size + start)
                yield name, np.frombuffer(file.read(end - start), _STORED_AS[entry["dtype"]]).reshape(entry["shape"])


def _as_float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
