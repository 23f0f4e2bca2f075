from datetime import UTC, datetime
from types import SimpleNamespace

from gateway.proof.verification import BadRecord, Verification
from gateway.wiring.alerts import Sources


async def test_a_bad_record_is_told_at_once_and_an_accepted_loss_is_not():
    async def notices(first_bad):
        latest = Verification(
            ok=False, records=9, first_bad=first_bad, checkpoint=1, summary="A summary.", at=datetime.now(UTC)
        )
        proof = SimpleNamespace(verifier=SimpleNamespace(latest=latest))
        return await Sources(None, proof, None, None).states["verification_failed"]()

    assert await notices(BadRecord("w1", 7, "it was altered")) == [("w1 7", "A summary.", True)]
    assert await notices(None) == []
