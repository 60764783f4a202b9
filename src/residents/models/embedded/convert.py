"""Turn a folder of safetensors into one quantized GGUF file."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from residents.domain.errors import SetupError
from residents.models.embedded.architectures import Architecture, architecture_of
from residents.models.embedded.quantize import fitting, quantize

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "I64": "<i8"}
_ROWS_AT_ONCE = 128
_USE_GGUF = "Convert it with llama.cpp's convert_hf_to_gguf.py and pass the .gguf file."


def require_convertible(folder: Path) -> Architecture:
    """Needs only the small files, so it can be asked before the weights are fetched."""
    architecture = architecture_of(_read_json(folder / "config.json"), _read_json(folder / "tokenizer.json"))
    if architecture is None:
        cause = f"{folder} is not a Granite 3, SmolLM3 or SmolLM2 model, the only kinds converted here."
        raise SetupError(cause, _USE_GGUF)
    return architecture


def convert(folder: Path, target: Path) -> None:
    try:
        _write(folder, target, require_convertible(folder))
    except (LookupError, TypeError, AttributeError, ValueError, struct.error, gguf.QuantError) as error:
        cause = f"The model in {folder} is damaged or incomplete ({type(error).__name__}: {error})."
        raise SetupError(cause, "Delete it and download it again.") from error


def _write(folder: Path, target: Path, architecture: Architecture) -> None:
    config = _read_json(folder / "config.json")
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    # Spooling to a file keeps the converted weights out of memory.
    writer = gguf.GGUFWriter(partial, architecture.name, use_temp_file=True)
    try:
        _add_shape(writer, config)
        _add_vocabulary(writer, config, _read_json(folder / "tokenizer.json"), architecture.pre_tokenizer)
        if template := architecture.template or _read_json(folder / "tokenizer_config.json").get("chat_template"):
            writer.add_chat_template(template)
        _add_weights(writer, config, folder, architecture.precision)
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
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], pre_tokenizer: str
) -> None:
    added: list[dict[str, Any]] = tokenizer["added_tokens"]
    ids: dict[str, int] = {token["content"]: token["id"] for token in added} | tokenizer["model"]["vocab"]
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(
    writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path, precision: gguf.GGMLQuantizationType
) -> None:
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{precision.name}".replace("_K", "_K_S")])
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
        # The layer that scores tokens suffers most from rounding. With no `output`, llama.cpp uses the embeddings.
        is_scoring = name in ("token_embd.weight", "output.weight")
        kind = gguf.GGMLQuantizationType.Q8_0 if is_scoring else fitting(precision, len(stored[0]))
        starts = range(0, len(stored), _ROWS_AT_ONCE)
        blocks = [quantize(_as_float32(stored[at : at + _ROWS_AT_ONCE]), kind) for at in starts]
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
