"""The kinds of model that are converted from safetensors, and what is particular to each."""

from dataclasses import dataclass
from typing import Any

from gguf import GGMLQuantizationType

# The makers' templates add today's date, which would change every prompt daily. These keep only their turn markers.
_GRANITE_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|start_of_role|>' + message.role + '<|end_of_role|>' + message.content + '<|end_of_text|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|start_of_role|>assistant<|end_of_role|>' }}{% endif %}"
)
_SMOLLM3_TEMPLATE = (
    "{% set assistant = '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' %}"  # an empty thought turns thinking off
    "{% for message in messages %}"
    "{{ assistant if message.role == 'assistant' else '<|im_start|>' + message.role + '\\n' }}"
    "{{ message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ assistant }}{% endif %}"
)


@dataclass(frozen=True)
class Architecture:
    name: str  # the same in config.json and in llama.cpp
    splitting: tuple[str, ...]  # the steps of the pre-tokenizer in tokenizer.json
    pre_tokenizer: str  # llama.cpp's name for those steps
    precision: GGMLQuantizationType
    template: str = ""  # replaces the model's own


_KNOWN = (
    Architecture("llama", ("Digits", "ByteLevel"), "smollm", GGMLQuantizationType.Q8_0),
    Architecture("granite", ("ByteLevel",), "gpt-2", GGMLQuantizationType.Q4_K, _GRANITE_TEMPLATE),
    Architecture("granite", ("Digits", "ByteLevel"), "refact", GGMLQuantizationType.Q4_K, _GRANITE_TEMPLATE),
    Architecture("smollm3", ("Split", "ByteLevel"), "llama-bpe", GGMLQuantizationType.Q4_K, _SMOLLM3_TEMPLATE),
)


def architecture_of(config: dict[str, Any], tokenizer: dict[str, Any]) -> Architecture | None:
    if config.get("rope_scaling"):
        return None
    splitter: dict[str, Any] = tokenizer.get("pre_tokenizer") or {}
    found = config.get("model_type"), tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    return next((known for known in _KNOWN if (known.name, known.splitting) == found), None)
