from types import SimpleNamespace

from msgspec.structs import replace

from gateway.book import transitions
from gateway.brokerage.unqueuing import RETRY_MS, Unqueuer
from tests.book.samples import book_of, report, working


async def test_only_an_order_that_was_queued_unasked_is_cancelled_and_that_is_tried_until_it_ends():
    late, in_time, asked = (replace(working("SELL"), may_queue=may) for may in (True, True, False))
    queued = (transitions.reported(each, report(each, variety="amo"), 1, 100) for each in (late, asked))
    book, sent, clock = book_of(*queued, in_time), [], SimpleNamespace(now_ms=lambda: 0)

    async def submit(proposal):
        sent.append((proposal.sir.op, proposal.sir.args.order_id))

    unqueuer = Unqueuer(SimpleNamespace(owned_books=lambda: [book]), SimpleNamespace(submit=submit), clock)
    for now_ms in (0, 1, RETRY_MS + 1):
        clock.now_ms = lambda now_ms=now_ms: now_ms
        await unqueuer.step()

    assert sent == [("CANCEL_ORDER", late.order_id)] * 2
