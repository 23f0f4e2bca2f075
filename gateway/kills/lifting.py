"""Lifting a kill, which takes two people."""

from dataclasses import dataclass

import msgspec

from gateway.clients.sign_offs import Proposed, SignOffs
from gateway.journal.records import Origin
from gateway.kills.switchboard import NOT_ENGAGED, Switchboard
from gateway.refusals import Refused
from gateway.rules.consent import Consent, Effect, Effects, Stale
from gateway.rules.registrar import Values
from gateway.rules.wording import time_in_words
from killswitch.switch import Kill

KIND = "kill_lift"


@dataclass(frozen=True)
class Lifting:
    switchboard: Switchboard
    sign_offs: SignOffs

    async def lift(self, origin: Origin, kill_id: str, reason: str) -> Kill | Values:
        """Returns the lifted kill, or the sign-off that the lift waits for."""
        if not await self.sign_offs.are_needed():
            return await self.switchboard.lift(kill_id, origin, reason)
        kill = await self.switchboard.engaged(kill_id)
        if kill is None:
            raise Refused(NOT_ENGAGED)
        proposed = Proposed(KIND, f"Lift the {_named(kill)}", kill.id.encode(), _effects_of_lifting(kill))
        return await self.sign_offs.ask(origin, reason, proposed)

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        kill = await self.switchboard.engaged(consent.content.decode())
        if kill is None:
            raise Stale
        consent.require(_effects_of_lifting(kill))
        await self.switchboard.lift(kill.id, origin, consent.reason, consent)
        return {"lifted": msgspec.to_builtins(kill)}


def _named(kill: Kill) -> str:
    return f"{kill.mode} kill on {f'{kill.scope} {kill.target}' if kill.target else 'everything'}"


def _effects_of_lifting(kill: Kill) -> Effects:
    engaged = f"engaged by {kill.engaged_by} at {time_in_words(kill.engaged_at_ms)}: {kill.reason}"
    return Effects.of([Effect(f"The {_named(kill)}", engaged, "lifted", True)])
