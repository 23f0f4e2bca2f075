"""Reading and changing a key's mandate."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, null, select, update

from brokers.money import format_money
from gateway.directory.directory import Directory
from gateway.journal.records import MANDATE_CHANGED, Origin
from gateway.keys.tables import api_keys
from gateway.live.books import Books
from gateway.mandates.mandate import Mandate
from gateway.mandates.register import Key, Mandates
from gateway.refusals import CONFLICT, NOT_FOUND, ROLE_NOT_PERMITTED, Refused
from gateway.rules.registrar import Registrar


class MandateView(BaseModel):
    key_id: str
    client_id: str
    mandate: Annotated[
        dict[str, Any] | None, Field(description="Null if there is none, or it is unreadable.")
    ]
    readable: bool
    budget_used: str
    budget_left: Annotated[str | None, Field(description="Null without a daily budget.")]


@dataclass(frozen=True)
class MandateDesk:
    mandates: Mandates
    books: Books
    registrar: Registrar
    directory: Directory

    async def standing(self, key_id: str) -> MandateView | None:
        """A key's mandate and the budget that it has used today. None unless it is a client's key."""
        key = self.mandates.key(key_id)
        return await self._view(key_id, key) if key else None

    async def read(self, origin: Origin, key_id: str) -> MandateView:
        return await self._view(key_id, self._find(origin, key_id))

    async def change(self, origin: Origin, key_id: str, mandate: Mandate | None, reason: str) -> MandateView:
        """Replaces the whole mandate. None removes it."""
        client_id = self._find(origin, key_id).client_id
        if key_id == origin.caller.key_id:
            raise Refused(
                ROLE_NOT_PERMITTED.because("A key cannot change its own mandate.", origin.caller.role)
            )
        stored = select(api_keys.c.mandate).where(api_keys.c.id == key_id)
        before = await self.registrar.database.run(lambda db: db.scalar(stored))
        after = (mandate.stored() if mandate else None) or None

        def write(db: Connection) -> None:
            if db.scalar(stored.with_for_update()) != before:
                raise Refused(CONFLICT.because("Someone else changed this at the same moment."))
            db.execute(update(api_keys).where(api_keys.c.id == key_id).values(mandate=after or null()))

        if after != before:
            details = {"subject": {"id": key_id}, "client_id": client_id, "before": before, "after": after}
            await self.registrar.apply(MANDATE_CHANGED, origin, reason, write, **details)
        return await self.read(origin, key_id)

    def _find(self, origin: Origin, key_id: str) -> Key:
        key, caller = self.mandates.key(key_id), origin.caller
        is_hidden = caller.role == "agent" and key_id != caller.key_id
        if key is None or is_hidden or caller.client_id not in (None, key.client_id):
            raise Refused(NOT_FOUND.because("No client's key that this token may see has this ID."))
        return key

    async def _view(self, key_id: str, key: Key) -> MandateView:
        mandate, book = key.terms.mandate if key.terms else None, await self.books.current(key.client_id)
        # Until the account is first read on a new day, the book is still yesterday's.
        used = book.budget_used[key_id] if book.account.day == self.directory.instruments.today else 0
        budget = mandate.daily_budget if mandate else None
        return MandateView(
            key_id=key_id,
            client_id=key.client_id,
            mandate=mandate.stored() if mandate else None,
            readable=key.terms is None or mandate is not None,
            budget_used=format_money(used),
            budget_left=format_money(max(budget - used, 0)) if budget else None,
        )
