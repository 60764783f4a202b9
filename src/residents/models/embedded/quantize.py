"""Rounding weights for llama.cpp. The gguf package reads Q4_K, but cannot write it."""

import gguf
import numpy as np
from gguf import GGMLQuantizationType
from numpy.typing import NDArray

_Floats = NDArray[np.float32]
_GROUPS, _GROUP_SIZE = 8, 32  # of a Q4_K block
_REFITS = 2
_TINY = np.float32(1e-20)


def quantize(rows: _Floats, kind: GGMLQuantizationType) -> NDArray[np.uint8]:
    return _q4_k(rows) if kind is GGMLQuantizationType.Q4_K else gguf.quantize(rows, kind)


def fitting(kind: GGMLQuantizationType, row_length: int) -> GGMLQuantizationType:
    """A row must hold whole blocks, and those of Q4_K are long."""
    return GGMLQuantizationType.Q8_0 if row_length % gguf.GGML_QUANT_SIZES[kind][0] else kind


def _q4_k(rows: _Floats) -> NDArray[np.uint8]:
    """A weight is `step * level - offset`. Each group has its own step and offset, in six bits of the block's."""
    groups = rows.reshape(-1, _GROUPS, _GROUP_SIZE)
    offset: _Floats = np.maximum(-groups.min(2), 0)
    step: _Floats = (groups.max(2) + offset) / np.float32(15.5)
    for _ in range(_REFITS):  # by least squares
        levels = _levels(groups, step, offset)
        mean = levels.mean(2)
        levels -= mean[..., None]
        spread = np.einsum("bgi,bgi->bg", levels, levels)
        slope: _Floats = np.einsum("bgi,bgi->bg", levels, groups) / np.maximum(spread, _TINY)
        step = np.where(spread > 0, slope, step)
        offset = np.maximum(step * mean - groups.mean(2), 0)
    (step_unit, steps), (offset_unit, offsets) = _in_six_bits(step), _in_six_bits(offset)
    levels = _levels(groups, steps * step_unit.astype(np.float32), offsets * offset_unit.astype(np.float32))
    pairs = levels.astype(np.uint8).reshape(-1, _GROUPS // 2, 2, _GROUP_SIZE)
    parts = [
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        steps[:, :4] | (steps[:, 4:] >> 4 << 6),
        offsets[:, :4] | (offsets[:, 4:] >> 4 << 6),
        (steps[:, 4:] & 15) | (offsets[:, 4:] << 4),
        (pairs[:, :, 0] | pairs[:, :, 1] << 4).reshape(len(pairs), -1),
    ]
    return np.concatenate(parts, axis=1, dtype=np.uint8).reshape(len(rows), -1)


def _levels(groups: _Floats, step: _Floats, offset: _Floats) -> _Floats:
    levels = groups + offset[..., None]
    levels /= np.maximum(step, _TINY)[..., None]
    return np.clip(np.rint(levels, out=levels), 0, 15, out=levels)


def _in_six_bits(values: _Floats) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    unit = (values.max(1, keepdims=True) / 63).astype(np.float16)
    return unit, np.clip(np.rint(values / np.maximum(unit.astype(np.float32), _TINY)), 0, 63).astype(np.uint8)
