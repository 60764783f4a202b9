"""A small cross-encoder that says how well a passage answers a question.

It uses numpy, since llama.cpp gives both texts one segment type, and other runtimes are larger than the model.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from residents.episode.events import Noted
from residents.episode.log import Listener
from residents.models.embedded import hub
from residents.models.embedded.convert import tensors_in

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_FILES = ("vocab.txt", "model.safetensors")
_LAYERS, _HEADS = 6, 12
_QUESTION_TOKENS, _PASSAGE_TOKENS = 64, 160
_WORD = re.compile(r"[^\W_]{1,60}|\S")

_Array = NDArray[Any]


def relevance(question: str, passages: Sequence[str], notify: Listener) -> list[float]:
    """Log-odds, one for each passage. Raises `SetupError` where the model cannot be had."""
    model = _loaded(_folder(notify))
    return [model.score(question, passage) for passage in passages]


class _Bert:
    def __init__(self, folder: Path) -> None:
        words = (folder / "vocab.txt").read_text(encoding="utf-8").split("\n")
        self._ids = {word: number for number, word in enumerate(words)}
        self._weights = {name.removeprefix("bert."): tensor for name, tensor in tensors_in(folder)}

    def score(self, question: str, passage: str) -> float:
        first = [self._ids["[CLS]"], *self._tokens(question)[:_QUESTION_TOKENS], self._ids["[SEP]"]]
        ids = [*first, *self._tokens(passage)[:_PASSAGE_TOKENS], self._ids["[SEP]"]]
        rows = {
            "word": ids,
            "position": list(range(len(ids))),
            "token_type": [int(at >= len(first)) for at in range(len(ids))],
        }
        word, position, kind = (self._weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items())
        state = self._normal("embeddings", word + position + kind)
        for layer in range(_LAYERS):
            state = self._layer(f"encoder.layer.{layer}", state)
        return float(self._linear("classifier", np.tanh(self._linear("pooler.dense", state[0])))[0])

    def _layer(self, name: str, state: _Array) -> _Array:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", state).reshape(len(state), _HEADS, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        fit: _Array = query @ key.swapaxes(1, 2) / float(query.shape[-1] ** 0.5)
        fit = np.exp(fit - fit.max(-1, keepdims=True))
        mixed: _Array = (fit @ value / fit.sum(-1, keepdims=True)).swapaxes(0, 1).reshape(state.shape)
        state = self._normal(f"{name}.attention.output", state + self._linear(f"{name}.attention.output.dense", mixed))
        wide = self._linear(f"{name}.intermediate.dense", state)
        wide = wide * 0.5 * (1 + np.tanh(0.7978845608 * wide * (1 + 0.044715 * wide * wide)))  # GELU
        return self._normal(f"{name}.output", state + self._linear(f"{name}.output.dense", wide))

    def _linear(self, name: str, state: _Array) -> _Array:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normal(self, name: str, state: _Array) -> _Array:
        state = (state - state.mean(-1, keepdims=True)) / np.sqrt(state.var(-1, keepdims=True) + 1e-12)
        return state * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]

    def _tokens(self, text: str) -> list[int]:
        """WordPiece: of each word the longest known start, again and again."""
        plain = "".join(
            letter for letter in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(letter)
        )
        ids: list[int] = []
        for word in _WORD.findall(plain):
            mark = ""
            while word:
                end = next((end for end in range(len(word), 0, -1) if mark + word[:end] in self._ids), 0)
                ids.append(self._ids[mark + word[:end] if end else "[UNK]"])
                word, mark = word[end:] if end else "", "##"
        return ids


@cache
def _loaded(folder: Path) -> _Bert:
    return _Bert(folder)


def _folder(notify: Listener) -> Path:
    folder = hub.cached_folder(MODEL)
    if folder and all((folder / name).is_file() for name in _FILES):
        return folder
    sizes = {name: hub.size_of(MODEL, name) for name in _FILES}
    notify(Noted(f"Downloading {MODEL} ({hub.megabytes(sum(sizes.values()))}), once. It ranks search results."))
    return [hub.download(MODEL, name, size, notify) for name, size in sizes.items()][-1].parent
