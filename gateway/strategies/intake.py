"""Takes a new strategy."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from audit.store import JournalDown
from gateway.errors import Unavailable
from gateway.ids import digest_of, new_id
from gateway.journal.records import STRATEGY_CREATED, STRATEGY_REFUSED, Origin, staff_entry
from gateway.market.waiting import until_quoted
from gateway.policy.reasons import Reason
from gateway.reconcile.reconciler import WAIT_SECONDS_MAX
from gateway.refusals import KEY_REUSED, ROLE_NOT_PERMITTED, Refused
from gateway.sir.parse import check_key, is_key
from gateway.strategies import course
from gateway.strategies.additions import Additions
from gateway.strategies.desk import Desk
from gateway.strategies.language.compiler import check_expiry, compile_plan
from gateway.strategies.language.plan import Plan, encode_plan, sir_hash
from gateway.strategies.language.reading import reading_of
from gateway.strategies.language.request import StrategyRequest, parse_strategy
from gateway.strategies.life import Firing, Life, Strategy, Terms
from gateway.strategies.views import Compiled, StrategyView
from ratelimit.window import venue_of

if TYPE_CHECKING:
    from gateway.wiring.core import Core

VETTING_SECONDS_MAX = 8.0


@dataclass(frozen=True)
class Intake:
    core: "Core"
    desk: Desk
    additions: Additions

    def compile(self, body: bytes) -> Compiled:
        plan = self._plan_of(parse_strategy(body))
        check_expiry(plan, self.core.clock.now_ms())
        return Compiled.of(plan, reading_of(plan))

    async def create(self, origin: Origin, body: bytes, key: str, *, over_mcp: bool = False) -> StrategyView:
        """Raises `Refused` or `Unavailable`. A refusal stores nothing, and leaves the key and the name free."""
        caller = origin.caller
        if caller.role != "agent" or caller.client_id is None:
            raise Refused(
                ROLE_NOT_PERMITTED.because("Only an agent's token can make strategies.", caller.role)
            )
        try:
            check_key(key, "Idempotency-Key")
            request = parse_strategy(body)
            terms = self._terms_of(origin, caller.client_id, request, key)
            strategy = await self._add(terms, key, self._refuses_twins(origin, request, over_mcp))
            if strategy.terms.fingerprint != terms.fingerprint:
                first = strategy.terms.strategy_id
                raise Refused(
                    KEY_REUSED.because(f"This key was used for another strategy, `{first}`.", first)
                )
        except Refused as refusal:
            await self._record_refusal(origin, key, refusal)
            raise
        is_new = strategy.terms.id == terms.id
        return self.desk.view(await self._once_vetted(strategy) if is_new else strategy)

    def _plan_of(self, request: StrategyRequest) -> Plan:
        return compile_plan(request, lambda *key: self.core.directory.instruments.get(key))

    def _terms_of(self, origin: Origin, client_id: str, request: StrategyRequest, key: str) -> Terms:
        plan, own_id, now_ms = self._plan_of(request), new_id(), self.core.clock.now_ms()
        return Terms(
            own_id,
            client_id,
            request.strategy_id or own_id,
            origin,
            digest_of(key.encode()),
            digest_of(encode_plan(plan) + (request.strategy_id or "").encode()),
            plan,
            reading_of(plan),
            now_ms,
            plan.expires_ms or self.desk.lookout.day_ends_ms(now_ms),
            request.provenance.model_dump(exclude_none=True) if request.provenance else {},
        )

    def _refuses_twins(self, origin: Origin, request: StrategyRequest, over_mcp: bool) -> bool:
        terms = self.core.path.decider.planner.mandates.of(origin.caller)
        is_guarded = over_mcp or bool(terms and terms.mandate and terms.mandate.refuse_duplicates)
        return is_guarded and not request.intended_duplicate

    async def _add(self, terms: Terms, key: str, refuse_twins: bool) -> Strategy:
        core, life = self.core, Life(terms.created_ms)
        try:
            await self._admit(terms, life)
        except (Refused, Unavailable):
            # A repeat gets its first answer, whatever has changed since.
            if first := await self.desk.store.with_key(terms.client_id, terms.key_digest):
                return first
            raise
        about = {"plan": terms.plan, "sir_hash": sir_hash(terms.plan), "reading": terms.reading}
        more = {"idempotency_key": key, "expires_ms": terms.expires_ms, "provenance": terms.provenance}
        life.tell(STRATEGY_CREATED, terms.created_ms, "", terms.origin, **about, **more)
        if trigger := terms.plan.trigger:
            # A cross starts from the quote at arming, so a move just after the answer must find one there.
            keys, age_ms = [trigger.instrument], core.settings.quote_age_ms
            await until_quoted(core.quotes, keys, core.clock, age_ms, WAIT_SECONDS_MAX, is_for_order=False)
            life.from_price = self.desk.runner.fresh_price(trigger.instrument)
        else:
            course.fire(terms, life, Firing(new_id(), terms.created_ms, words="It starts at once."))
            life.state = "running"
        new = Strategy(terms, life, owner=self.desk.process)
        if first := await self.additions.add(new, refuse_twins=refuse_twins):
            return first
        self.desk.runner.host(new)
        with suppress(JournalDown, Unavailable):
            await core.journal.flush()
            await core.reconciler.refresh(core.books.of(terms.client_id), wait=False)
        return new

    async def _admit(self, terms: Terms, life: Life) -> None:
        core = self.core
        core.directory.require_fresh()
        if problem := core.journal.problem:
            raise Unavailable("journal", problem)
        check_expiry(terms.plan, terms.created_ms)
        self.desk.require_may_trade(terms.origin, terms)
        self._require_own_algo(terms)
        await self.desk.require_unhalted(terms, life)

    def _require_own_algo(self, terms: Terms) -> None:
        algo_id, directory = terms.plan.algo_id, self.core.directory
        for venue in {venue_of(leg.exchange) for leg in terms.plan.legs}:
            if algo_id is None or algo_id == self.core.settings.generic_algo_ids.get(venue):
                continue
            algo = directory.algos.get((venue, algo_id))
            if not (
                algo and terms.client_id in algo.clients and algo.is_valid_on(directory.instruments.today)
            ):
                message = f"The algo ID {algo_id} is not registered on {venue} for this client today."
                remedy = "Leave `algo_id` out, or give one that is registered to this client."
                raise Refused(Reason("ALGO_ID_NOT_PERMITTED", message, algo_id, None, remedy))

    async def _once_vetted(self, strategy: Strategy) -> Strategy:
        """One that starts at once and is denied whole is answered as a denied order is."""
        if strategy.terms.plan.trigger:
            return strategy
        strategy = await self.desk.once(strategy, _is_decided, VETTING_SECONDS_MAX)
        life = strategy.life
        if life.reasons and not life.children and await self.desk.store.discard(strategy.terms.id):
            raise Refused(*life.reasons)
        return strategy

    async def _record_refusal(self, origin: Origin, key: str, refusal: Refused) -> None:
        about = {"client_id": origin.caller.client_id, "reasons": refusal.reasons}
        entry = staff_entry(STRATEGY_REFUSED, self.core.clock.now(), origin, str(refusal), **about)
        entry.codes = list(dict.fromkeys(each.code for each in refusal.reasons))
        entry.refs += [key] if is_key(key) else []
        await self.core.journal.write_or_spool(entry)


def _is_decided(strategy: Strategy) -> bool:
    life = strategy.life
    return bool(life.started_ms) or life.state in ("awaiting_approval", "paused") or strategy.owner is None
