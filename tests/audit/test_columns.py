"""Each column that a search goes by is compared with the body."""

import json

import pytest

from audit.census import COPIED_LISTS, COPIED_TEXTS
from audit.checkpoint import ORIGIN
from audit.cutting import Cutter
from audit.instants import EPOCH
from audit.losses import NO_LOSSES
from audit.pieces import Tally, check_pieces, pieces_of
from audit.record import Chain, Mark, mark_of
from audit.store import TABLE
from audit.survey import Survey
from audit.verify import BrokenChain
from tests.audit.rig import note

EDITS = dict.fromkeys(COPIED_TEXTS, "x") | {name: ["x"] for name in COPIED_LISTS}


async def test_a_copy_that_differs_only_in_one_column_is_named(rig):
    survey = Survey(f"chdb://{rig.clickhouse.path}")
    rows = {
        name: Chain(name).seal(note({"origin": {"caller": {"key_id": "k"}}})) for name in (*EDITS, "sound")
    }
    edited = (json.loads(row) | {name: EDITS.get(name)} for name, row in rows.items())
    rig.clickhouse.raw_insert(
        TABLE,
        ["at", "writer", "seq", "body", "hash", *EDITS],
        "\n".join(map(json.dumps, edited)),
        settings={"insert_allow_materialized_columns": 1, "date_time_input_format": "best_effort"},
        fmt="JSONEachRow",
    )
    census = await survey.census()

    async def check(writer):
        lines = await survey.digests(census.writers[writer], compare_columns=True)
        (span,) = Cutter(Mark(EPOCH, writer, 0, ORIGIN)).feed(lines).spans_to(mark_of(rows[writer]))
        return check_pieces(list(pieces_of(span)), {writer: lines}, NO_LOSSES, Tally())

    try:
        assert (await check("sound")).records == 1
        for name in EDITS:
            with pytest.raises(BrokenChain, match=f"the column {name} is not"):
                await check(name)
    finally:
        await survey._connection.close()
