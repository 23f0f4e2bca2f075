"""Rotates the key that seals secrets, and seals every stored one again."""

from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Column, ColumnElement, Connection, Row, bindparam, func, select, update

from gateway.directory import tables
from gateway.directory.install import hold_start_up_lock
from gateway.directory.vault import Vault, prefix_of
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.keys.clerk import Clerk
from gateway.keys.sealing import store_sealing, stored_sealing
from gateway.pipeline.proposal import THE_GATEWAY
from gateway.refusals import CONFLICT, Refused
from gateway.rules.registrar import CHANGE_SECONDS_MAX

ROWS_AT_ONCE = 200


class SealingView(BaseModel):
    edition: int
    # Stored values that are not under this edition. They still open, unless they are damaged.
    behind: int
    # The secret was replaced, and the old one still opens everything until the next rotation.
    rotation_due: bool


@dataclass(frozen=True)
class Resealer:
    vault: Vault
    clerk: Clerk

    async def show(self) -> SealingView:
        def count(connection: Connection) -> int:
            counts = (select(func.count()).where(self._is_behind(column)) for column in sealed_columns())
            return sum(connection.execute(each).scalar_one() for each in counts)

        behind = await self.clerk.registrar.database.run(count)
        return SealingView(
            edition=self.vault.edition, behind=behind, rotation_due=self.vault.seals_with_old_secret
        )

    async def rotate(self, origin: Origin, reason: str) -> SealingView:
        edition, fingerprint = self.vault.edition, self.vault.fingerprint

        def advance(connection: Connection) -> None:
            hold_start_up_lock(connection)
            if connection.execute(select(tables.install.c.key_fingerprint)).scalar() != fingerprint:
                raise Refused(
                    CONFLICT.because("This process has the old secret. Restart it with the new one.")
                )
            stored = stored_sealing(connection, self.vault)
            if stored.edition != edition:
                raise Refused(CONFLICT.because("Someone else rotated the key at the same moment."))
            store_sealing(connection, stored._replace(edition=edition + 1, fingerprint=fingerprint))

        await self.clerk.registrar.apply(
            "sealing_key_rotated",
            origin,
            reason,
            advance,
            before={"edition": edition},
            after={"edition": edition + 1},
            secret_replaced=self.vault.seals_with_old_secret,
        )
        await self.clerk.let_others_read()
        await self.reseal()
        return await self.show()

    async def rotate_if_due(self) -> None:
        """Only for a lone process, since a rotation shuts out any that still has the old secret."""
        if self.vault.seals_with_old_secret:
            await self.rotate(Origin(THE_GATEWAY, "", new_id()), "The install's secret was replaced.")

    async def reseal(self) -> None:
        """Also completes what a crash or a slow writer has left undone."""
        database = self.clerk.registrar.database
        for column in sealed_columns():
            rows = iter(await database.run(partial(self._read, column), CHANGE_SECONDS_MAX))
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                await database.run(partial(self._write, column, batch), CHANGE_SECONDS_MAX)

    def _is_behind(self, column: Column[str]) -> ColumnElement[bool]:
        return (column != "") & ~column.startswith(prefix_of(self.vault.edition))

    def _read(self, column: Column[str], connection: Connection) -> list[Row[Any]]:
        return list(
            connection.execute(select(column, *column.table.primary_key).where(self._is_behind(column)))
        )

    def _write(self, column: Column[str], rows: list[Row[Any]], connection: Connection) -> None:
        """A value that was changed meanwhile is left alone, and so is one that does not open."""
        # A process that has not yet read of a rotation must not undo it.
        if stored_sealing(connection, self.vault).edition != self.vault.edition:
            return
        matched = [column, *column.table.primary_key]
        resealing = update(column.table).values({column: bindparam("new_")})
        resealing = resealing.where(*(each == bindparam(f"old_{n}") for n, each in enumerate(matched)))
        values = [
            {"new_": self.vault.seal_bytes(opened), **{f"old_{n}": value for n, value in enumerate(row)}}
            for row in rows
            if (opened := self.vault.unseal_bytes(row[0])) is not None
        ]
        if values:
            connection.execute(resealing, values)


def sealed_columns() -> list[Column[str]]:
    declared = (column for table in tables.metadata.tables.values() for column in table.c)
    return [each for each in declared if each.info.get("sealed") or each is tables.broker_logins.c.sealed]
