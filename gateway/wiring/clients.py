"""Builds onboarding, the changes to rules, and the second person's sign-off that they share."""

from dataclasses import dataclass

from gateway.clients import importer, onboarding, single_user
from gateway.clients.sign_offs import SignOffs
from gateway.kills import lifting
from gateway.rules import algo_changes, expiries, limit_changes, policy_changes
from gateway.wiring.core import Core


@dataclass(frozen=True)
class ClientsParts:
    sign_offs: SignOffs
    onboarding: onboarding.Onboarding
    importer: importer.Importer
    limits: limit_changes.LimitChanges
    algos: algo_changes.AlgoChanges
    policy: policy_changes.PolicyChanges
    lifting: lifting.Lifting
    single_user: single_user.SingleUser


async def wire_clients(core: Core) -> ClientsParts:
    registrar = core.registrar
    sign_offs = SignOffs(registrar, core.settings.sign_off_seconds * 1000)
    parts = ClientsParts(
        sign_offs,
        onboarding.Onboarding(registrar, sign_offs),
        importer.Importer(registrar, sign_offs, core.vault),
        limit_changes.LimitChanges(registrar, sign_offs),
        algo_changes.AlgoChanges(registrar, sign_offs, dict(core.settings.generic_algo_ids.items())),
        policy_changes.PolicyChanges(registrar, sign_offs, core.policy),
        lifting.Lifting(core.switchboard, sign_offs),
        single_user.SingleUser(registrar, sign_offs, core.install_id),
    )
    sign_offs.register(onboarding.KIND, parts.onboarding.carry_out)
    sign_offs.register(importer.KIND, parts.importer.carry_out)
    sign_offs.register(limit_changes.KIND, parts.limits.carry_out)
    sign_offs.register(algo_changes.KIND, parts.algos.carry_out)
    sign_offs.register(policy_changes.KIND, parts.policy.carry_out)
    sign_offs.register(lifting.KIND, parts.lifting.carry_out)
    sign_offs.register(single_user.KIND, parts.single_user.carry_out)
    core.background.every(expiries.STEP_SECONDS, expiries.Expiries(registrar, core.archive).step)
    return parts
