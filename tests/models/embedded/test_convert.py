import re

import gguf
import numpy as np
import pytest

from residents.domain.chat import Request
from residents.domain.policy import choose_policy
from residents.models.backends.wire import messages_of
from residents.models.embedded.convert import convert
from residents.models.embedded.quantize import quantize
from tests.models.embedded.tiny import SPECIAL, files_of
from tests.support.projects import write

PROMPTS = {
    "granite": "<|start_of_role|>system<|end_of_role|>S<|end_of_text|>\n"
    "<|start_of_role|>user<|end_of_role|>U<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>n=",
    "smollm3": "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n"
    "<|im_start|>assistant\n<think>\n\n</think>\nn=",
}


def converted(tmp_path, kind):
    convert(write(tmp_path / kind, files_of(kind)), tmp_path / "model.gguf")
    return gguf.GGUFReader(tmp_path / "model.gguf")


@pytest.mark.parametrize("kind", PROMPTS)
def test_layers_too_narrow_for_four_bits_get_eight_and_added_tokens_join_the_vocabulary(tmp_path, kind):
    model = converted(tmp_path, kind)

    types = {tensor.name: tensor.tensor_type.name for tensor in model.tensors}
    assert [types[f"{name}.weight"] for name in ("blk.0.attn_q", "token_embd", "output_norm")] == [
        "Q8_0",
        "Q8_0",
        "F32",
    ]
    assert model.fields["tokenizer.ggml.tokens"].contents()[257:] == [*SPECIAL[kind], "<think>"]
    assert model.fields["tokenizer.ggml.token_type"].contents()[-2:] == [
        gguf.TokenType.CONTROL,
        gguf.TokenType.USER_DEFINED,
    ]


def test_four_bit_weights_are_read_back_closer_than_those_of_the_plain_format():
    kinds, rows = gguf.GGMLQuantizationType, np.random.default_rng(0).standard_t(6, (8, 512)).astype(np.float32)
    rows[0], rows[1] = 0, 0.5

    errors = {kind: np.std(gguf.dequantize(quantize(rows, kind), kind) - rows) for kind in (kinds.Q4_K, kinds.Q4_0)}
    assert errors[kinds.Q4_K] < 0.9 * errors[kinds.Q4_0]


def test_granite_keeps_its_four_scales(tmp_path):
    fields = converted(tmp_path, "granite").fields

    names = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [fields[f"granite.{name}"].contents() for name in names] == [0.25, 12, 0.5, 8]


@pytest.mark.parametrize("kind", PROMPTS)
async def test_a_converted_model_runs_with_a_bare_prompt_a_prefill_and_a_grammar(open_tiny, kind):
    model = await open_tiny(kind)
    request = Request("resident", "S", ("U",), 9, prefill="n=", grammar="root ::= [0-9]{3}")

    url = f"{model._server.listening_address}/apply-template"
    rendered = await model._client.post(url, json={"messages": messages_of(request)})
    reply = "".join([piece.text async for piece in model.stream(request, ())])

    assert rendered.json()["prompt"] == PROMPTS[kind]
    assert re.fullmatch(r"(n=)?\d{3}", reply)


@pytest.mark.parametrize("parameters", [2_533_539_840, 3_075_098_624], ids=["granite-3.3-2b", "SmolLM3-3B"])
def test_the_local_models_start_under_strict(parameters):
    assert choose_policy("auto", parameters).name == "strict"
