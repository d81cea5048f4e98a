"""Getting one e-mail or one webhook to its address."""

import hashlib
import hmac
import smtplib
import time

import aiohttp
from asgiref.sync import async_to_sync
from django.core.mail import EmailMessage

from config.core.guard import AddressRefused, guarded_session
from config.core.jobs import JobFailed
from config.core.outbound import explain
from config.core.text import one_line

WEBHOOK_TIMEOUT_SECONDS = 10


def send_email(address: str, subject: str, body: str) -> None:
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(one_line(subject), body, to=[address], headers=headers).send()
    except (smtplib.SMTPRecipientsRefused, ValueError) as error:
        raise JobFailed("The mail server refused the address.", final=True) from error
    except OSError as error:
        raise JobFailed(f"The mail server did not take it: {error}") from error


def signature(secret: str, timestamp: int, body: bytes) -> str:
    digest = hmac.new(secret.encode(), b"%d.%b" % (timestamp, body), hashlib.sha256).hexdigest()
    return f"t={timestamp},v1={digest}"


@async_to_sync
async def post_webhook(url: str, secret: str, delivery_id: str, body: bytes) -> None:
    headers = {
        "Content-Type": "application/json",
        "Countersign-Delivery": delivery_id,
        "Countersign-Signature": signature(secret, int(time.time()), body),
    }
    try:
        async with (
            guarded_session(timeout_seconds=WEBHOOK_TIMEOUT_SECONDS) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as response,
        ):
            status = response.status
    except AddressRefused as error:
        raise JobFailed(str(error), final=True) from None
    except (aiohttp.ClientError, OSError) as error:
        raise JobFailed(f"It could not be delivered: {explain(error)}.") from None
    if not 200 <= status < 300:
        raise JobFailed(f"The receiver answered HTTP {status}.")
