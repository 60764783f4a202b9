"""Google's Gemini."""

import re
from typing import TYPE_CHECKING

from residents.models.providers import Access, Provider, missing_extra

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def _model(access: Access) -> "Model":
    try:
        from google.genai.types import HttpRetryOptions
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider
    except ImportError as error:
        raise missing_extra("google") from error
    url, once = re.sub(r"/v1(beta)?$", "", access.url), HttpRetryOptions(attempts=1)
    provider = GoogleProvider(api_key=access.key or "none", base_url=url, http_client=access.client, retry_options=once)
    return GoogleModel(access.name, provider=provider)


_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
PROVIDER = Provider(
    "https://generativelanguage.googleapis.com", _KEYS, "gemini-3.8-flash", _model, "gemini", window=1_000_000
)
