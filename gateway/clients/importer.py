"""Importing a file of clients. Reading and planning run in another process, away from the orders."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from gateway.clients.edits import Fault, fault_messages, hash_of_pan
from gateway.clients.files.reader import Read, likenesses_in, read_path, with_hashes
from gateway.clients.plan import FAULTS_LISTED_MAX, Plan, plan_edits
from gateway.clients.sign_offs import Proposed, SignOffs
from gateway.directory.vault import Vault
from gateway.ids import digest_of
from gateway.journal.records import Origin
from gateway.offload import offload
from gateway.refusals import CONFLICT, MALFORMED, ROLE_NOT_PERMITTED, TOO_MANY_TRIES, Refused
from gateway.rules.consent import Consent, Stale, digest_of_change
from gateway.rules.registrar import Registrar, Values

KIND = "client_import"
READ_SECONDS_MAX = 180
PANS_PER_TURN = 250

_RECORD = "clients_imported"


@dataclass(frozen=True)
class Upload:
    path: Path
    name: str
    reason: str
    ignored_columns: list[str]
    preview: bool
    # A preview's `plan`. The file is refused unless it would still do exactly that.
    expect: str | None


@dataclass(frozen=True)
class Importer:
    registrar: Registrar
    sign_offs: SignOffs
    vault: Vault
    _busy: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def take(self, origin: Origin, upload: Upload) -> Values:
        if self._busy.locked():
            raise Refused(TOO_MANY_TRIES.because("Another import is running. Try again in a few seconds."))
        async with self._busy:
            read = await self._read(origin, upload)
            snapshot = await self.registrar.snapshot(read.likenesses)
            plan = await offload(plan_edits, read.edits, snapshot, self.registrar.clock.now_ms(), False)
            _refuse_faults([*read.faults, *plan.faults], read.fault_count + plan.fault_count)
            answer = _described(read, plan)
            if upload.expect not in (None, answer["plan"]):
                message = "The file or the clients have changed since that preview. Preview it again."
                raise Refused(CONFLICT.because(message, "expect"))
            if upload.preview:
                return answer | {"status": "previewed"}
            totals = {"name": upload.name, "sha256": read.sha256, "clients": plan.at_once.count}
            await self.registrar.apply_batch(
                _RECORD, origin, upload.reason, plan.batch, snapshot, None, totals
            )
        if not plan.waiting.count:
            return answer | {"status": "imported"}
        summary = (
            f"Import {upload.name or 'a file'} (SHA-256 {read.sha256}). Clients created or changed: "
            f"{plan.waiting.count}. Of those, loosened or above the firm's limits: {plan.waiting.loosening}"
        )
        proposed = Proposed(KIND, summary, plan.waiting_edits, plan.waiting, plan.at_once)
        return answer | await self.sign_offs.ask(origin, upload.reason, proposed)

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        async with self._busy:
            snapshot = await self.registrar.snapshot(await offload(likenesses_in, consent.content))
            plan = await offload(plan_edits, consent.content, snapshot, self.registrar.clock.now_ms(), True)
            if plan.faults:
                raise Stale
            consent.require(plan.at_once)
            totals = {"clients": plan.at_once.count}
            await self.registrar.apply_batch(
                _RECORD, origin, consent.reason, plan.batch, snapshot, consent, totals
            )
        return dict(plan.totals)

    async def _read(self, origin: Origin, upload: Upload) -> Read:
        try:
            async with asyncio.timeout(READ_SECONDS_MAX):
                read = await offload(read_path, upload.path, upload.ignored_columns)
        except TimeoutError:
            message = (
                f"The file could not be read in {READ_SECONDS_MAX} seconds. Split it, or save it as CSV."
            )
            raise Refused(MALFORMED.because(message, "file")) from None
        if read.sets_limits and "risk" not in (origin.caller.role, *origin.caller.also):
            raise Refused(ROLE_NOT_PERMITTED.because("A file that sets limits needs the role risk.", "file"))
        hashes: list[str] = []
        for start in range(0, len(read.pans), PANS_PER_TURN):
            hashes += (hash_of_pan(self.vault, pan) for pan in read.pans[start : start + PANS_PER_TURN])
            await asyncio.sleep(0)
        return replace(read, edits=await offload(with_hashes, read.edits, hashes), pans=[])


def _refuse_faults(faults: list[Fault], count: int) -> None:
    listed = sorted(faults, key=lambda each: each.row)[:FAULTS_LISTED_MAX]
    places = [f"{each.row}:{each.column}" if each.row else "file" for each in listed]
    if listed:
        raise Refused(*map(MALFORMED.because, fault_messages(listed, count), [*places, "file"]))


def _described(read: Read, plan: Plan) -> Values:
    parts = (digest_of_change(read.edits, each) for each in (plan.at_once, plan.waiting))
    return {
        "plan": digest_of("".join(parts).encode()),
        "rows": read.rows,
        **plan.totals,
        "at_once": {"count": plan.at_once.count, "effects": plan.at_once.shown()},
        "needing_sign_off": {"count": plan.waiting.count, "effects": plan.waiting.shown()},
        "notes": read.notes,
    }
