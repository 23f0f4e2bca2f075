"""Builds people's sign-in."""

from dataclasses import dataclass

from gateway.staff import logbook
from gateway.staff.callers import Callers
from gateway.staff.factors import Passwords
from gateway.staff.sessions import Sessions
from gateway.staff.sign_in import SignIn
from gateway.staff.throttle import Lobby
from gateway.wiring.core import Core


@dataclass(frozen=True)
class StaffParts:
    callers: Callers
    sessions: Sessions
    sign_in: SignIn


async def wire_staff(core: Core) -> StaffParts:
    directory, clock = core.directory, core.clock
    sessions = Sessions(core.database, directory, core.journal, clock, core.settings.session_seconds)
    book = logbook.Logbook(core.journal, clock)
    core.background.every(logbook.PERIOD_SECONDS, book.close_period)
    sign_in = SignIn(Lobby(core.database), Passwords(), sessions, book, directory, core.vault, clock)
    return StaffParts(Callers(core.keyring, sessions, directory), sessions, sign_in)
