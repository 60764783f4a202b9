"""Models that come as safetensors need NumPy, a fifth of a whole install. Most users never meet one."""

from importlib.util import find_spec

from residents.domain.errors import SetupError


def require_tensors(purpose: str) -> None:
    if not (find_spec("numpy") and find_spec("gguf")):
        raise SetupError(f"{purpose} needs the extra `tensors`.", "Install Residents again, as `residents[tensors]`.")
