import csv
import io
import json
from datetime import datetime, timedelta

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from brokers.zone import IST
from gateway.api.moments import end_of, start_of
from gateway.evidence.action_rows import kill_rows, render_actions
from gateway.evidence.csv_file import csv_heading, csv_rows
from gateway.evidence.workbook import CELL_UNITS_MAX, Sheet, write_workbook

FORMULAS = ["=1+1", "+1", "-1+A1", "@SUM(A1)", "\t=1", " \r\n=1", '=HYPERLINK("a","b")', "\uff1d1+1"]
GUESSED = ["1100000012345678", "000123", "12e345", "1-2", "MAR1", "1 Jan 27", "9:15 pm", "5%", "TRUE", "#N/A"]
PLAIN = ["INFY", "M&M", "₹ खरीदें 😀", 'a,"b"\nc', "NIFTY27JAN26500CE", "01a2e115cf5df678", "{=1}x", "_x0041_"]


def csv_cells(form, values):
    columns = {"value": form, "other": "text"}
    content = csv_heading(columns) + csv_rows(columns, [{"value": value} for value in values])
    assert content.startswith(b"\xef\xbb\xbf")
    return [line[0] for line in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))][1:]


@pytest.fixture
def book(tmp_path):
    def written(form, values, **options):
        rows = tmp_path / "rows"
        rows.write_text("".join(json.dumps({"value": value}) + "\n" for value in values))
        write_workbook(tmp_path / "out.xlsx", [Sheet("Rows", {"value": form}, rows)], **options)
        return openpyxl.load_workbook(tmp_path / "out.xlsx")

    return written


def test_csv_starts_no_cell_with_a_callers_formula():
    assert csv_cells("text", FORMULAS) == [f"'{text}" for text in FORMULAS]


def test_csv_keeps_excel_from_guessing_and_leaves_other_text_alone():
    assert csv_cells("text", GUESSED) == [f'="{text}"' for text in GUESSED]
    assert csv_cells("text", PLAIN) == PLAIN
    assert csv_cells("text", ['1"&1&"1', "1" * 256]) == ['\'1"&1&"1', "'" + "1" * 256]


def test_csv_gives_figures_bare_unless_excel_would_round_them():
    assert csv_cells("money", ["-1495.05", "1234567890123.4567"]) == ["-1495.05", '="1234567890123.4567"']
    assert csv_cells("time", ["2027-01-04T03:45:00.000250Z"]) == ["2027-01-04 09:15:00.000250 IST"]


def test_a_workbook_holds_all_text_as_text(book):
    texts = [*FORMULAS, *GUESSED, *PLAIN, "a\0b", "\ufffe", "http://localhost/"]
    cells = book("text", texts).active["A"][1:]

    assert [unescape(cell.value) for cell in cells] == texts
    assert {cell.data_type for cell in cells} == {"s"}


def test_text_shaped_like_a_workbooks_own_markup_stays_text(book):
    markup = '<r><t>a</t></r></is></c><c r="B2"><f>1+1</f></c><c r="C2" t="inlineStr"><is><r><t>b</t></r>'
    sheet = book("text", [markup]).active

    assert [cell.value for cell in sheet[2]] == [markup]


def test_a_workbook_holds_figures_as_numbers_and_times_in_ist(book):
    money = book("money", ["1495.05", "83.0025", "1234567890123.4567"]).active["A"][1:]

    assert [cell.value for cell in money] == [1495.05, 83.0025, "1234567890123.4567"]
    assert str(book("time", ["2027-01-04T20:00:00.25Z"]).active["A2"].value) == "2027-01-05 01:30:00.250000"


def test_a_table_too_long_for_a_sheet_goes_on_in_the_next(book):
    sheets = book("number", range(5), rows_max=2)

    assert {sheet.title: [cell.value for cell in sheet["A"]] for sheet in sheets} == {
        "Rows": ["value", 0, 1],
        "Rows 2": ["value", 2, 3],
        "Rows 3": ["value", 4],
    }


def test_text_too_long_for_a_cell_says_that_it_was_cut(book):
    fits, cut = (cell.value for cell in book("text", ["a" * CELL_UNITS_MAX, "😀" * 20_000]).active["A"][1:])

    assert len(fits) == CELL_UNITS_MAX
    assert cut.endswith("the journal has the rest]")
    assert len(cut.encode("utf-16-le")) <= CELL_UNITS_MAX * 2


@pytest.mark.parametrize(
    ("typed", "start", "seconds"),
    [
        ("24/01/2027", "2027-01-24T00:00", 86_400),
        ("04-Jan-2027", "2027-01-04T00:00", 86_400),
        ("4th January 2027", "2027-01-04T00:00", 86_400),
        ("20270104", "2027-01-04T00:00", 86_400),
        ("4 jan 27 3:30 pm", "2027-01-04T15:30", 60),
        ("24.01.2027 09:15:07 IST", "2027-01-24T09:15:07", 1),
        ("04-JAN-2027 09:15:07.250", "2027-01-04T09:15:07.25", 0.001),
        ("2027-01-04 9:15", "2027-01-04T09:15", 60),
        ("2027-01-04T03:45:00Z", "2027-01-04T09:15", 1),
        ("2027-01-04T09:15+05:30", "2027-01-04T09:15", 60),
    ],
)
def test_a_time_covers_all_that_was_left_unsaid(typed, start, seconds):
    assert start_of(typed) == datetime.fromisoformat(start).replace(tzinfo=IST)
    assert end_of(typed) - start_of(typed) == timedelta(seconds=seconds)


def test_a_date_that_reads_two_ways_is_refused_with_both():
    with pytest.raises(ValueError, match="could be 2027-01-04 or 2027-04-01"):
        start_of("04/01/2027")


@pytest.mark.parametrize(
    "typed", ["31/02/2027", "4 Jan", "4 Jan 2027 25:00", "0001-01-01T00:00+23:59", "\ud800"]
)
def test_what_is_no_date_is_refused(typed):
    with pytest.raises(ValueError, match="should be a date"):
        start_of(typed)


def test_a_change_that_was_not_confirmed_is_marked_and_lifts_no_kill():
    def record(kind, trace_id, **data):
        origin = {"caller": {"key_id": "risk1", "role": "risk"}, "address": "", "trace_id": trace_id}
        data |= {"origin": origin, "reason": "Why."}
        return json.dumps({"kind": kind, "at": "2027-01-04T04:00:00Z", "writer": "w", "seq": 1, "data": data})

    kill = {"id": "k", "scope": "global", "target": "", "mode": "freeze", "reason": "Why."}
    kills = [record("kill_engaged", "sound", kill=kill), record("kill_lifted", "failed", kill=kill)]
    changes = [record("of_tomorrow", trace, before={"a": 1}, after={"a": 2}) for trace in ("sound", "failed")]
    rows = map(json.loads, render_actions(changes, {"failed"}).splitlines())

    assert [(row["field"], row["took_effect"]) for row in rows] == [("a", "yes"), ("a", "not confirmed")]
    assert [row["lifted_at"] for row in kill_rows(kills, start_of("2027-02-01"), {"failed"})] == [None]
