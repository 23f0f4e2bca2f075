"""One attempt at a time, against a real webhook and a real mail server."""

import ssl

import pytest
import trustme
from pydantic import ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from gateway.alerts import senders
from gateway.alerts.notices import ITEMS_MAX, Alert, Notice
from gateway.alerts.senders import Sender
from gateway.alerts.targets import TARGET
from gateway.clock import Clock
from gateway.services.probes import LOOPBACK
from tests.alerts.receivers import Hook, Mailbox

TOKEN = "pehra_" + "a" * 43
AWKWARD = f"बेचो\r\nBcc: other@firm.test\r\n.\r\n- Kill lifted <b>\x00\ud800 {TOKEN}"
ALERT = Alert.of("kill_engaged", [Notice("k1", AWKWARD)], 1_800_000_000_000)
LOGIN = {"username": "pehra", "password": "a mail password"}
MAIL = {"kind": "email", "host": "mail.firm.test", "sender": "pehra@firm.test", "to": ["risk1@firm.test"]}
HOOK = {"kind": "webhook", "url": "https://hooks.firm.test/a", "secret": "whsec_" + "A" * 32}


async def send(target, alert=ALERT):
    return await Sender("install1", Clock()).send(TARGET.validate_python(target), alert)


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def server_tls(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(LOOPBACK).configure_cert(context)
    return context


@pytest.fixture
def trusting(authority, monkeypatch):
    with authority.cert_pem.tempfile() as path:
        monkeypatch.setenv("SSL_CERT_FILE", path)
        senders._trusted.cache_clear()
        yield
    senders._trusted.cache_clear()


async def test_a_webhook_is_signed_over_its_exact_body():
    with Hook() as hook:
        assert await send(hook.target) is None
    ((_, headers, body, _),) = hook.requests

    assert hook.told("kill_engaged")[0]["items"] == ALERT.items
    with pytest.raises(WebhookVerificationError):
        Webhook(hook.secret).verify(body.replace(b"engaged", b"lifted"), headers)


async def test_a_redirect_is_a_failure_and_is_not_followed():
    with Hook(307) as hook:
        assert await send(hook.target) == "the webhook answered 307"

    assert [request[0] for request in hook.requests] == [hook.path]


async def test_a_failure_does_not_quote_the_url():
    with Hook() as hook:
        pass

    assert await send(hook.target) == "it could not be sent (ClientConnectorError)"


async def test_a_callers_text_stays_one_line_of_an_emails_body():
    with Mailbox() as mailbox:
        assert await send(mailbox.target) is None
    (message,) = mailbox.messages

    assert (message["Subject"], message["Bcc"]) == ("[Pehra] Kill switch engaged", None)
    assert message.get_content_type() == "text/plain"
    (item,) = (line for line in message.get_content().splitlines() if line.startswith("- "))
    assert item == "- बेचो  Bcc: other@firm.test  .  - Kill lifted <b>   [token removed]"


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
@pytest.mark.filterwarnings("ignore:Session.login_data")
async def test_email_logs_in_over_tls(security, option, server_tls, trusting):
    with Mailbox(**{option: server_tls}, auth_require_tls=security == "starttls") as mailbox:
        assert await send(mailbox.target | LOGIN | {"security": security}) is None

    assert (mailbox.logins, len(mailbox.messages)) == ([tuple(LOGIN.values())], 1)


@pytest.mark.parametrize("offers_tls", [False, True])
async def test_no_password_goes_to_a_server_without_trusted_tls(offers_tls, server_tls):
    with Mailbox(tls_context=server_tls if offers_tls else None, auth_require_tls=False) as mailbox:
        problem = await send(mailbox.target | LOGIN | {"security": "starttls"})

    assert ("certificate" if offers_tls else "could not be sent") in problem
    assert (mailbox.logins, mailbox.messages) == ([], [])


def test_email_uses_tls_by_default_off_loopback():
    chosen = [
        TARGET.validate_python(MAIL | more).protection for more in ({}, {"port": 465}, {"host": LOOPBACK})
    ]

    assert chosen == ["starttls", "tls", "none"]


@pytest.mark.parametrize(
    "target",
    [
        MAIL | {"security": "none"},
        MAIL | {"to": ["risk1@firm.test\r\nBcc: other@firm.test"]},
        MAIL | {"sender": "pehra@firm.test\n"},
        MAIL | {"username": "pehra"},
        HOOK | {"url": "http://hooks.firm.test/a"},
        HOOK | {"url": "ftp://hooks.firm.test/a"},
        HOOK | {"url": "https://hooks.firm.test:99999/a"},
        HOOK | {"secret": "whsec_short"},
    ],
)
def test_an_unsafe_target_is_refused_before_anything_is_sent(target):
    assert TARGET.validate_python(MAIL)
    assert TARGET.validate_python(HOOK)
    with pytest.raises(ValidationError):
        TARGET.validate_python(target)


def test_an_alert_of_thousands_is_small_and_puts_the_urgent_first():
    notices = [Notice(f"{n:05}", "x" * 5_000) for n in range(10_000)] + [
        Notice("z", "Everything", urgent=True)
    ]
    alert = Alert.of("kill_engaged", notices, 0)

    assert (alert.title, alert.items[0], len(alert.items)) == (
        "Kill switch engaged (10,001)",
        "Everything",
        ITEMS_MAX,
    )
    assert sum(map(len, alert.items)) < 30_000
    assert alert.id == Alert.of("kill_engaged", notices[::-1], 1).id
