"""Amazon Bedrock. boto3 finds the region and the credentials, and signs each request."""

import os
from typing import TYPE_CHECKING, Any

from residents.domain.errors import SetupError
from residents.models.providers import PATIENCE_SECONDS, Access, Provider, missing_extra

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_SIGN_IN = "Set AWS_REGION, and sign in as for the `aws` command or set AWS_BEARER_TOKEN_BEDROCK."


def _model(access: Access) -> "Model":
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError
        from pydantic_ai.models.bedrock import BedrockConverseModel
        from pydantic_ai.providers.bedrock import BedrockProvider
    except ImportError as error:
        raise missing_extra("bedrock") from error
    try:
        session: Any = boto3.Session(region_name=os.environ.get("AWS_REGION"))  # boto3 reads only AWS_DEFAULT_REGION
        client = session.client(
            "bedrock-runtime",
            endpoint_url=access.url or None,
            verify=os.environ.get("AWS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE"),
            config=Config(read_timeout=PATIENCE_SECONDS, retries={"total_max_attempts": 1}),
        )
    except BotoCoreError as error:
        raise SetupError(f"Bedrock cannot be used: {error}", _SIGN_IN) from error
    return BedrockConverseModel(access.name, provider=BedrockProvider(bedrock_client=client))


PROVIDER = Provider("", (), "global.anthropic.claude-sonnet-5-5", _model, prices="aws", sign_in=_SIGN_IN)
