"""Anthropic."""

from typing import TYPE_CHECKING

from residents.models.providers import Access, Provider

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def _model(access: Access) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    url = access.url.removesuffix("/v1")
    sdk = AsyncAnthropic(api_key=access.key or "none", base_url=url, http_client=access.client, max_retries=0)
    return AnthropicModel(access.name, provider=AnthropicProvider(anthropic_client=sdk))


PROVIDER = Provider("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "claude-sonnet-5-5", _model, "claude")
