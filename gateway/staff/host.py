"""What access to the gateway's own data folder proves: the right to set up, and to recover an admin."""

import hmac
import re
import time
from pathlib import Path

import structlog
from sqlalchemy import Connection, delete
from sqlalchemy.dialects.postgresql import insert

from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.directory.install import OPEN_SECONDS_MAX
from gateway.directory.people import Caller, token_hash
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, Refused
from gateway.staff import throttle
from gateway.staff.files import RECOVERY_FILE, SETUP_FILE, replace_file
from gateway.staff.person import Person, admins, lock_people, new_token
from gateway.staff.register import Change
from gateway.staff.roster import Identity, Invited, Roster, existing
from gateway.staff.sign_in import not_signed_in
from gateway.staff.tables import invitations, people

RECOVERY_SECONDS = 60
THE_OPERATOR = Caller("host", "system")

_SETUP_SECRET = re.compile(r"pehra_setup_[A-Za-z0-9_-]{43}")

log = structlog.get_logger()


class FirstRun:
    def __init__(self, database: Database, directory: Directory, folder: Path) -> None:
        self._database = database
        self._file = folder / SETUP_FILE
        self._has_admin = directory.follow(people, lambda db: bool(admins(db)), False)
        self.is_due = False

    async def open(self, *, is_alone: bool) -> None:
        """Each process has a secret of its own, which any of them accepts. The first to be used ends them all."""
        kept = self._file.read_text("utf-8", "replace").strip() if self._file.exists() else ""
        secret = kept if _SETUP_SECRET.fullmatch(kept) else new_token("setup")

        def offer(connection: Connection) -> bool:
            lock_people(connection)
            if admins(connection):
                return False
            if is_alone:
                # So that removing the file and starting again voids a secret that has leaked.
                connection.execute(delete(invitations).where(invitations.c.person.is_(None)))
            offering = insert(invitations).values(token_sha256=token_hash(secret.encode()))
            connection.execute(offering.on_conflict_do_nothing())
            return True

        self.is_due = await self._database.run(offer, OPEN_SECONDS_MAX)
        if self.is_due:
            replace_file(self._file, secret + "\n")
            log.warning("set_up_needed", secret_file=str(self._file), command="pehra setup")
        else:
            self._file.unlink(missing_ok=True)

    async def close_if_done(self) -> None:
        if self.is_due and self._has_admin.value:
            self.is_due = False
            self._file.unlink(missing_ok=True)


class Recovery:
    def __init__(self, roster: Roster, folder: Path) -> None:
        self._roster = roster
        self._file = folder / RECOVERY_FILE

    async def recover(self, secret: str, name: str, reason: str, address: str, trace_id: str) -> Invited:
        """Resets an admin, the last one too, and ends every wait that failed sign-ins have caused.

        It also resets a risk officer with no sponsor, for a firm that has nobody else to confirm them.
        """
        self._spend(secret)

        def edit(connection: Connection, before: Person | None) -> Person:
            if not {"admin", "risk"} & set(existing(before).roles):
                raise Refused(CONFLICT.because(f"{name} is neither admin nor risk. An admin can reset them."))
            return self._roster.clearing(Identity())(connection, before)

        change = Change("admin_recovered", name, edit, throttle.forget_all, keeps_an_admin=False)
        invited = await self._roster.admit_afresh(
            change, Origin(THE_OPERATOR, address, trace_id), reason, Identity()
        )
        log.warning("admin_recovered", name=name)
        return invited

    def _spend(self, secret: str) -> None:
        try:
            is_new = abs(time.time() - self._file.stat().st_mtime) < RECOVERY_SECONDS
            if is_new and hmac.compare_digest(self._file.read_bytes(), token_hash(secret.encode()).encode()):
                self._file.unlink()
                return
        except OSError:
            pass
        raise not_signed_in(
            "The secret's hash is not in this process's data folder.",
            "Run `pehra people recover` on the gateway's host.",
        )
