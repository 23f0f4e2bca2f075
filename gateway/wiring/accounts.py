"""Builds what keeps each client's broker account and daily login."""

from dataclasses import dataclass

from gateway.brokerage import unqueuing
from gateway.brokerage.account_views import AccountViews
from gateway.brokerage.accounts import Accounts
from gateway.brokerage.daily_login import DailyLogin
from gateway.brokerage.egress import Neighbours
from gateway.demo import nights
from gateway.demo.practice import PRACTICE_FILE
from gateway.doctor.examiner import Examiner
from gateway.wiring.core import Core


@dataclass(frozen=True)
class AccountsParts:
    views: AccountViews
    accounts: Accounts
    login: DailyLogin
    examiner: Examiner


def wire_accounts(core: Core) -> AccountsParts:
    views = AccountViews(core, Neighbours(core.directory, core.keyring))
    accounts = Accounts(core, views)
    if views.is_simulated and (core.around.data_dir / PRACTICE_FILE).exists():
        core.background.every(nights.STEP_SECONDS, nights.Nights(core).step)
    core.background.every(
        unqueuing.STEP_SECONDS, unqueuing.Unqueuer(core.reconciler, core.path, core.clock).step
    )
    return AccountsParts(views, accounts, DailyLogin(core, accounts), Examiner(core, views))
