"""Whole models with random weights, small enough to convert and load in a moment."""

import json
import struct

import gguf
import numpy as np

WIDTH = 64
SPECIAL = {
    "granite": ["<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>"],
    "smollm3": ["<|im_end|>", "<|im_start|>"],
}
_SPLITTING = {
    "granite": {"type": "ByteLevel"},
    "smollm3": {"pretokenizers": [{"type": "Split"}, {"type": "ByteLevel"}]},
}
SCALES = {"attention_multiplier": 0.25, "embedding_multiplier": 12.0, "residual_multiplier": 0.5, "logits_scaling": 8.0}
_LAYER = {
    "input_layernorm": [WIDTH],
    "post_attention_layernorm": [WIDTH],
    **{f"self_attn.{name}_proj": [WIDTH, WIDTH] for name in "qo"},
    **{f"self_attn.{name}_proj": [WIDTH // 2, WIDTH] for name in "kv"},
    **{f"mlp.{name}_proj": [WIDTH, WIDTH] for name in ("gate", "up", "down")},
}


def files_of(kind):
    """With tied embeddings, added tokens outside the vocabulary, and a template that holds the date."""
    vocabulary = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
    added = [
        {"id": number, "content": text, "special": text != "<think>"}
        for number, text in enumerate([*SPECIAL[kind], "<think>"], len(vocabulary))
    ]
    tokenizer = {
        "pre_tokenizer": _SPLITTING[kind],
        "model": {"vocab": {text: number for number, text in enumerate(vocabulary)}, "merges": [["a", "b"]]},
        "added_tokens": added,
    }
    config = {"model_type": kind, "rope_theta": 1e4, "rms_norm_eps": 1e-5, "max_position_embeddings": 2048, **SCALES}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}
    config |= dict.fromkeys(["hidden_size", "intermediate_size"], WIDTH)
    config |= dict.fromkeys(["bos_token_id", "eos_token_id"], len(vocabulary))
    shapes = {"embed_tokens": [len(vocabulary) + len(added), WIDTH], "norm": [WIDTH]}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": "{{ strftime_now('%Y') }}"}).encode(),
        "model.safetensors": _safetensors(shapes | {f"layers.0.{name}": shape for name, shape in _LAYER.items()}),
    }


def _safetensors(shapes):
    random, header, data = np.random.default_rng(0), {}, b""
    for name, shape in shapes.items():
        values = random.standard_normal(shape).astype("<f2").tobytes()
        offsets = [len(data), len(data) + len(values)]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        data += values
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data
