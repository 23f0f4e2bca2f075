"""Turns a page of records or rows into part of a file. It runs in a process of its own."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import msgspec

from gateway.evidence.columns import Columns, Row
from gateway.evidence.csv_file import csv_rows
from gateway.evidence.decision_rows import COLUMNS, decision_rows

Format: TypeAlias = Literal["csv", "xlsx", "jsonl"]


def render_rows(form: Format, columns: Columns, rows: Iterable[Row]) -> bytes:
    """A workbook's rows wait as JSON Lines until it can be written whole."""
    return csv_rows(columns, rows) if form == "csv" else msgspec.json.Encoder().encode_lines(rows)


def render_decisions(form: Format, decisions: Sequence[bytes], sequels: Sequence[bytes]) -> bytes:
    return render_rows(form, COLUMNS, decision_rows(decisions, sequels))
