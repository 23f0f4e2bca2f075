"""Signing in through the firm's provider, by the authorization code flow."""

import hmac
import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from sqlalchemy import Connection, update

from gateway.clock import Clock
from gateway.directory.vault import Vault
from gateway.refusals import MALFORMED, Refused
from gateway.staff import throttle
from gateway.staff.person import EMAIL_PATTERN, SUBJECT_PATTERN, Person, lock_people, person_where
from gateway.staff.sessions import Session
from gateway.staff.sign_in import SignedIn, SignIn, not_signed_in
from gateway.staff.tables import people

if TYPE_CHECKING:
    from gateway.staff.provider import Provider

FLOW_MS = 10 * 60_000
_COMMAND_LINE_URL = re.compile(r"http://127\.0\.0\.1:\d{1,5}/callback")
_REMEDY = "Start the sign-in again, or ask an admin."


class Started(NamedTuple):
    authorization_url: str
    # Kept by whoever started, and never sent through the provider. A stolen code is useless without it.
    flow: str


class _Flow(msgspec.Struct, tag="single sign-on"):
    """Sealed and handed over instead of stored, so that strangers cannot fill the database."""

    redirect_url: str
    state: str
    nonce: str
    verifier: str
    expires_ms: int


@dataclass(frozen=True)
class SingleSignOn:
    # Raises `Refused` if there is none.
    provider: Callable[[], "Provider"]
    redirect_urls: Collection[str]
    sign_in: SignIn
    vault: Vault
    clock: Clock

    async def start(self, redirect_url: str, address: str) -> Started:
        provider = self.provider()
        if redirect_url not in self.redirect_urls and not _COMMAND_LINE_URL.fullmatch(redirect_url):
            message = (
                "`redirect_url` should be http://127.0.0.1:PORT/callback, or in PEHRA_OIDC_REDIRECT_URLS."
            )
            raise Refused(MALFORMED.because(message, "redirect_url"))
        state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
        with self.sign_in.lobby.place_for(address):
            url = await provider.authorization_url(redirect_url, state, nonce, verifier)
        flow = _Flow(redirect_url, state, nonce, verifier, self.clock.now_ms() + FLOW_MS)
        return Started(url, self.vault.seal_bytes(msgspec.json.encode(flow)))

    async def finish(self, sealed_flow: str, code: str, state: str, address: str, trace_id: str) -> SignedIn:
        from gateway.staff.provider import NotVouchedFor

        provider, flow = self.provider(), self._opened(sealed_flow, state)
        lobby, sessions, logbook = self.sign_in.lobby, self.sign_in.sessions, self.sign_in.logbook
        # The first is never given back, so a flow is finished once.
        allowances = [throttle.allowance(1, "flow", flow.nonce), throttle.by_address(address)]
        session = sessions.new()
        with lobby.place_for(address):
            await lobby.run(lambda db: throttle.spend(db, allowances, self.clock.now_ms()))
            try:
                claims = await provider.claims_for(code, flow.redirect_url, flow.nonce, flow.verifier)
                person = await lobby.run(lambda db: self._let_in(db, claims, address, session))
                if person is None:
                    raise NotVouchedFor("nobody who may sign in here has this identity")
            except NotVouchedFor as cause:
                logbook.failed(None, str(cause), address, trace_id)
                raise not_signed_in(f"Not signed in: {cause}.", _REMEDY) from None
        identity = {
            "issuer": provider.issuer,
            "oidc_subject": claims["sub"],
            "first_use": person.status != "active",
        }
        await logbook.succeeded(
            sessions.origin_of(person, address, trace_id), "oidc", opens_session=True, **identity
        )
        return self.sign_in.signed_in(person, session)

    def _opened(self, sealed: str, state: str) -> _Flow:
        try:
            flow = msgspec.json.decode(self.vault.unseal_bytes(sealed) or b"", type=_Flow)
        except ValueError:
            raise not_signed_in("This sign-in was not started here.", _REMEDY) from None
        if flow.expires_ms <= self.clock.now_ms() or not hmac.compare_digest(
            flow.state.encode(), state.encode()
        ):
            raise not_signed_in("The provider's answer is too old, or is for another sign-in.", _REMEDY)
        return flow

    def _let_in(
        self, connection: Connection, claims: dict[str, Any], address: str, session: Session
    ) -> Person | None:
        lock_people(connection)
        person = _person_for(connection, claims)
        if person is None or person.disabled:
            return None
        known = {"oidc_subject": claims["sub"], "last_address": address}
        connection.execute(update(people).where(people.c.name == person.name).values(known))
        throttle.give_back(connection, [throttle.by_address(address)])
        self.sign_in.sessions.store(connection, person.name, session)
        return person


def _person_for(connection: Connection, claims: dict[str, Any]) -> Person | None:
    """An email counts only until a subject is known, since a provider can give it to someone else."""
    is_theirs, email = people.c.oidc_issuer == claims["iss"], claims.get("email")
    if not re.fullmatch(SUBJECT_PATTERN, claims["sub"]):
        return None
    if person := person_where(connection, is_theirs, people.c.oidc_subject == claims["sub"]):
        return person
    if (
        claims.get("email_verified") is not True
        or not isinstance(email, str)
        or not re.fullmatch(EMAIL_PATTERN, email)
    ):
        return None
    return person_where(
        connection, is_theirs, people.c.oidc_subject.is_(None), people.c.oidc_email == email.lower()
    )
