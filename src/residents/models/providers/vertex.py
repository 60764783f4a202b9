"""Gemini and Claude on Google Cloud, with the application default credentials or an express key."""

import os
from typing import TYPE_CHECKING

from residents.domain.errors import SetupError
from residents.models.providers import Access, Provider, missing_extra

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_SIGN_IN = "Run `gcloud auth application-default login`, and set GOOGLE_CLOUD_PROJECT."


def _model(access: Access) -> "Model":
    try:
        from google.auth.exceptions import GoogleAuthError
    except ImportError as error:
        raise missing_extra("vertex") from error
    try:
        return _claude(access) if access.name.startswith("claude") else _gemini(access)
    except (GoogleAuthError, ValueError) as error:
        raise SetupError(f"Vertex cannot be used: {error}", _SIGN_IN) from error


def _gemini(access: Access) -> "Model":
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    provider = GoogleCloudProvider(
        api_key=access.key,
        location=None if access.key else _location(),
        base_url=access.url.removesuffix("/v1") or None,
        http_client=access.client,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return GoogleModel(access.name, provider=provider)


def _claude(access: Access) -> "Model":
    from anthropic import NOT_GIVEN, AsyncAnthropicVertex  # pyright: ignore[reportPrivateImportUsage]
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropicVertex(
        region=_location(),
        project_id=os.environ.get("GOOGLE_CLOUD_PROJECT") or NOT_GIVEN,
        access_token=access.key or None,
        base_url=access.url or None,
        http_client=access.client,
        max_retries=0,
    )
    return AnthropicModel(access.name, provider=AnthropicProvider(anthropic_client=sdk))


def _location() -> str:
    return os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"


PROVIDER = Provider("", (), "gemini-3.8-flash", _model, window=200_000, prices="google", sign_in=_SIGN_IN)
