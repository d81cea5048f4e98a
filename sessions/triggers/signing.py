"""The signatures of deliveries, as the Standard Webhooks specification defines them."""

import base64
import hmac
import re
import secrets
from collections.abc import Mapping

from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from config.core.errors import NotAuthenticated

PREFIX = "whsec_"
TOLERANCE_SECONDS = 300
# No dot: it separates the signed parts.
_ID = re.compile(r"[!-\-/-~]{1,200}")


class BadSignature(NotAuthenticated):
    code = "bad_signature"


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


@sensitive_variables()
def verified_id(secret: str, headers: Mapping[str, str], body: bytes) -> str:
    """The delivery's id, if the holder of the secret has signed it and the body just now."""
    delivery_id, sent_at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not _ID.fullmatch(delivery_id):
        message = _("Send up to 200 ASCII characters, with no dot or space.")
        raise BadSignature(message, field="webhook-id")
    is_time = re.fullmatch(r"[0-9]{1,12}", sent_at)
    if not is_time or abs(timezone.now().timestamp() - int(sent_at)) > TOLERANCE_SECONDS:
        message = _("Send the present Unix time in seconds. It may be 5 minutes off.")
        raise BadSignature(message, field="webhook-timestamp")
    key = base64.b64decode(secret.removeprefix(PREFIX))
    digest = hmac.digest(key, f"{delivery_id}.{sent_at}.".encode() + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    offered = headers.get("webhook-signature", "").encode(errors="replace").split()
    if not any(hmac.compare_digest(expected, each) for each in offered):
        raise BadSignature(_("It does not match this delivery."), field="webhook-signature")
    return delivery_id
