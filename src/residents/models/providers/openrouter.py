"""OpenRouter."""

from typing import TYPE_CHECKING

from residents.models.providers import Access, Provider
from residents.models.providers.openai import sdk_and_profile

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def _model(access: Access) -> "Model":
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    sdk, profile = sdk_and_profile(access)
    return OpenRouterModel(access.name, provider=OpenRouterProvider(openai_client=sdk), profile=profile)


PROVIDER = Provider(
    "https://openrouter.ai/api/v1",
    ("OPENROUTER_API_KEY",),
    "qwen/qwen3-coder",
    _model,
    settings=lambda _: {"extra_body": {"transforms": []}},  # or it cuts the middle out of a long prompt
)
