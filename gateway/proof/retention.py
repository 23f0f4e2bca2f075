"""Drops whole months once they are older than the retention setting."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from audit.census import month_of
from audit.instants import from_us, to_us
from audit.record import Entry
from audit.survey import Survey
from gateway.journal.access import needing_journal
from gateway.proof.checkpoints import Checkpoints

STEP_SECONDS = 3_600


@dataclass(frozen=True)
class Retention:
    checkpoints: Checkpoints
    survey: Survey
    years: int

    async def step(self) -> None:
        """The journal says so first, then a checkpoint, and only then does anything go."""
        checkpoints = self.checkpoints
        await checkpoints.until_journal_works()
        with needing_journal():
            due = months_due(await self.survey.months(), checkpoints.clock.now(), self.years)
            if not due:
                return
            before = from_us(month_of(to_us(due[-1]))[1])
            data = {"months": [f"{month:%Y-%m}" for month in due], "before": before, "years": self.years}
            await checkpoints.journal.write(Entry("journal_expired", checkpoints.clock.now(), data))
            await checkpoints.fresh()
            await checkpoints.expire(before)
            for month in due:
                await self.survey.drop(month)


def months_due(months: list[datetime], now: datetime, years: int) -> list[datetime]:
    """A clock that leaps ahead must not empty the journal, so that many years' worth of months always stay."""
    # The spare day keeps a process whose clock is a little behind from finding the expiry early.
    limit = (now - timedelta(days=1)).replace(day=1)
    spare = months[: -(12 * years + 1)]
    return [month for month in spare if (month.year + years, month.month) < (limit.year, limit.month)]
