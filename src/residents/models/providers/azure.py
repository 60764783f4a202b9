"""Azure OpenAI and AI Foundry. A model is named by its deployment."""

import os
from typing import TYPE_CHECKING

from residents.models.providers import Access, Provider

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def _model(access: Access) -> "Model":
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.azure import AzureProvider

    resource = access.url.partition("/openai")[0].removesuffix("/v1")
    version = access.client.params.get("api-version") or os.environ.get("OPENAI_API_VERSION") or None
    access.client.headers["api-key"] = access.key  # without a version, the SDK would send it only as a bearer token
    provider = AzureProvider(
        azure_endpoint=resource if version else f"{resource}/openai/v1",
        api_version=version,
        api_key=access.key or "none",
        http_client=access.client,
    )
    provider.client.max_retries = 0
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    return OpenAIChatModel(access.name, provider=provider, profile=profile)


PROVIDER = Provider("", ("AZURE_OPENAI_API_KEY",), "gpt-6.1-terra", _model, url_variable="AZURE_OPENAI_ENDPOINT")
