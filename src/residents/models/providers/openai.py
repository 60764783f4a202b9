"""OpenAI."""

from typing import TYPE_CHECKING

from residents.models.providers import Access, Provider

if TYPE_CHECKING:
    from openai import AsyncOpenAI
    from pydantic_ai.models import Model
    from pydantic_ai.profiles.openai import OpenAIModelProfile


def sdk_and_profile(access: Access) -> "tuple[AsyncOpenAI, OpenAIModelProfile]":
    """For every provider that speaks OpenAI's format."""
    from openai import AsyncOpenAI
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    sdk = AsyncOpenAI(api_key=access.key or "none", base_url=access.url, http_client=access.client, max_retries=0)
    # Otherwise a stream that merely ends is taken for a whole reply.
    return sdk, OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def _model(access: Access) -> "Model":
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk, profile = sdk_and_profile(access)
    # OpenAI serves some models by the Responses API alone, and most gateways serve only the other.
    kind = OpenAIChatModel if access.is_elsewhere else OpenAIResponsesModel
    return kind(access.name, provider=OpenAIProvider(openai_client=sdk), profile=profile)


PROVIDER = Provider(
    "https://api.openai.com/v1",
    ("OPENAI_API_KEY",),
    "gpt-6.1-terra",
    _model,
    r"gpt-\d|o\d",
    lambda access: {} if access.is_elsewhere else {"openai_store": False},  # or the Responses API keeps every prompt
)
