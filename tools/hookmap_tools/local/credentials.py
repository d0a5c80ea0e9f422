"""The local stack's secrets: from the environment, or else made up."""

import base64
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hookmap.destinations import DESTINATION_TYPES, app_info
from hookmap.model.secret import Secret
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap_tools.local.sandbox import app_class
from hookmap_tools.local.source_apis import SOURCE_APIS
from hookmap_tools.operations.secret_variables import variable_for


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    secret: Secret
    made_up_signing: str | None
    """The one secret that is fit to show, and that the user needs to see."""


def credentials_for(name: str, connection: Mapping[str, Any], *, live: bool) -> Credentials:
    signing, token = (os.environ.get(variable_for(name, part), "").strip() for part in ("SECRET", "TOKEN"))
    made_up = None
    if not signing and connection["type"] in SOURCE_TYPES and source_for(connection).needs_secret:
        # Standard Webhooks insists on this form, and every other source takes it as plain text.
        made_up = "whsec_" + base64.b64encode(secrets.token_hex(12).encode()).decode()
        if connection.get("auth") == "basic" and "username" not in connection:
            made_up = f"local:{made_up}"
    app = connection["type"]
    # An optional credential is not made up, as it would be sent to the user's own server.
    if not token and not live and app in DESTINATION_TYPES and app_info(app).credential.required:
        token = app_class(app).made_up_credential()
    if not token and not live and app in SOURCE_APIS:
        token = SOURCE_APIS[app].made_up_token(connection) or ""
    return Credentials(
        Secret(tuple(filter(None, [signing or made_up])), None if token in ("", "none") else token), made_up
    )
