"""One attempt to hand an alert to a webhook or a mail server."""

import asyncio
import base64
import hmac
import socket
import ssl
from email.message import EmailMessage
from email.utils import format_datetime
from functools import cache

import aiohttp
import msgspec

from brokers.http import open_session
from brokers.zone import IST
from gateway.alerts.notices import Alert
from gateway.alerts.targets import Email, Target, Webhook, signing_key
from gateway.clock import Clock, from_ms

ATTEMPT_SECONDS = 10


class Sender:
    def __init__(self, install_id: str, clock: Clock) -> None:
        self._install_id = install_id
        self._clock = clock

    async def send(self, target: Target | None, alert: Alert) -> str | None:
        """What went wrong, if anything did. It never quotes the other side, which could echo a secret."""
        if target is None:
            return "its secrets cannot be read with this install's key"
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                return await (
                    self._post(target, alert) if target.kind == "webhook" else self._mail(target, alert)
                )
        except TimeoutError:
            return f"no answer within {ATTEMPT_SECONDS} seconds"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return _failure(error)

    async def _post(self, webhook: Webhook, alert: Alert) -> str | None:
        about = {"id": alert.id, "install_id": self._install_id, "title": alert.title, "count": alert.count}
        body = msgspec.json.encode(
            {"type": alert.topic, "timestamp": from_ms(alert.at_ms), "data": about | {"items": alert.items}}
        )
        sent_at = str(self._clock.now_ms() // 1000)
        signature = hmac.digest(
            signing_key(webhook.secret), f"{alert.id}.{sent_at}.".encode() + body, "sha256"
        )
        headers = {
            "Content-Type": "application/json",
            "webhook-id": alert.id,
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        async with (
            open_session(ATTEMPT_SECONDS) as session,
            session.post(webhook.url, data=body, headers=headers, allow_redirects=False) as reply,
        ):
            return None if 200 <= reply.status < 300 else f"the webhook answered {reply.status}"

    async def _mail(self, email: Email, alert: Alert) -> str | None:
        import aiosmtplib

        try:
            refused, _ = await aiosmtplib.send(
                self._message(email, alert),
                hostname=email.host,
                port=email.port,
                username=email.username,
                password=email.password,
                use_tls=email.protection == "tls",
                start_tls=email.protection == "starttls",
                tls_context=await asyncio.to_thread(_trusted),
                local_hostname=socket.gethostname(),
            )
        except aiosmtplib.SMTPResponseException as error:
            return f"the mail server answered {error.code}"
        except aiosmtplib.SMTPException as error:
            return _failure(error)
        return f"the mail server refused {', '.join(refused)}" if refused else None

    def _message(self, email: Email, alert: Alert) -> EmailMessage:
        at, message = from_ms(alert.at_ms).astimezone(IST), EmailMessage()
        message["From"], message["To"] = email.sender, ", ".join(email.to)
        message["Subject"], message["Date"] = f"[Pehra] {alert.title}", format_datetime(at)
        message["Message-ID"] = f"<{alert.id}@{email.sender.partition('@')[2]}>"
        message["Auto-Submitted"] = "auto-generated"
        lines = [f"{alert.title}, at {at:%Y-%m-%d %H:%M:%S} IST.", "", *(f"- {item}" for item in alert.items)]
        if more := alert.count - len(alert.items):
            lines.append(f"- and {more:,} more")
        message.set_content("\n".join([*lines, "", f"Install {self._install_id}"]), cte="quoted-printable")
        return message


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()


def _failure(error: BaseException) -> str:
    if any(isinstance(each, ssl.SSLCertVerificationError) for each in (error, error.__cause__)):
        return "its certificate is not trusted"
    return f"it could not be sent ({type(error).__name__})"
