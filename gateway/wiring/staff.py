"""Builds people, and the ways in which they sign in."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from gateway.directory.followed import Followed
from gateway.errors import CannotStart
from gateway.refusals import NOT_FOUND, Refused
from gateway.staff import logbook
from gateway.staff.callers import Callers
from gateway.staff.enrolment import Enrolment
from gateway.staff.factors import Passwords
from gateway.staff.host import FirstRun, Recovery
from gateway.staff.person import count_roles
from gateway.staff.register import Register
from gateway.staff.roster import Roster
from gateway.staff.sessions import Sessions
from gateway.staff.sign_in import SignIn
from gateway.staff.single_sign_on import SingleSignOn
from gateway.staff.tables import people
from gateway.staff.throttle import Lobby
from gateway.wiring.core import Core

if TYPE_CHECKING:
    from gateway.staff.provider import Provider


@dataclass(frozen=True)
class StaffParts:
    callers: Callers
    sessions: Sessions
    sign_in: SignIn
    single_sign_on: SingleSignOn
    enrolment: Enrolment
    roster: Roster
    first_run: FirstRun
    recovery: Recovery
    roles_held: Followed[Counter[str]]


async def wire_staff(core: Core) -> StaffParts:
    directory, clock, settings, folder = core.directory, core.clock, core.settings, core.around.data_dir
    if bool(settings.oidc_issuer) != bool(settings.oidc_client_id):
        raise CannotStart("Set both PEHRA_OIDC_ISSUER and PEHRA_OIDC_CLIENT_ID, or neither.")
    sessions = Sessions(core.database, directory, core.journal, clock, settings.session_seconds)
    book = logbook.Logbook(core.journal, clock)
    core.background.every(logbook.PERIOD_SECONDS, book.close_period)
    sign_in = SignIn(Lobby(core.database), Passwords(), sessions, book, directory, core.vault, clock)
    register = Register(core.registrar)
    roster = Roster(register, core.database, directory, clock, settings.oidc_issuer)
    first_run = FirstRun(core.database, directory, folder)
    # A demo's admin comes with a token.
    if not core.keyring.has_samples:
        await first_run.open(is_alone=settings.redis_url is None)
        core.background.every(0.25, first_run.close_if_done)
    return StaffParts(
        Callers(core.keyring, sessions, directory),
        sessions,
        sign_in,
        SingleSignOn(cache(lambda: _provider(core)), settings.oidc_redirect_urls, sign_in, core.vault, clock),
        Enrolment(register, sign_in, core.vault, clock),
        roster,
        first_run,
        Recovery(roster, folder),
        directory.follow(people, count_roles, Counter[str]()),
    )


def _provider(core: Core) -> "Provider":
    settings = core.settings
    if not settings.oidc_issuer or not settings.oidc_client_id:
        raise Refused(NOT_FOUND.because("This gateway has no OpenID Connect provider."))
    # Its libraries are slow to import, and many installs never need them.
    from gateway.staff.provider import Provider

    secret = settings.oidc_client_secret and settings.oidc_client_secret.get_secret_value()
    return Provider(settings.oidc_issuer, settings.oidc_client_id, secret or None, core.clock)
