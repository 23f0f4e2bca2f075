"""A file that has been through a spreadsheet or an archive gives the same records."""

import csv
import gzip
import io
import re

import pytest

from tests.reference_files import look_alikes as files
from tests.reference_files.look_alikes import read, zipped


def rewritten(text, change=lambda row: row, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(map(change, csv.reader(text.splitlines())))
    return out.getvalue()


def with_decimal_commas(row):
    return [re.sub(r"^(-?\d+)\.(\d+)$", r"\1,\2", cell) for cell in row]


SAVES = {
    "byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line ending": lambda text: text.removesuffix("\n"),
    "semicolons": lambda text: rewritten(text, delimiter=";"),
    "decimal commas": lambda text: rewritten(text, with_decimal_commas, delimiter=";"),
    "tabs": lambda text: rewritten(text, delimiter="\t"),
    "bars": lambda text: rewritten(text, delimiter="|"),
    "quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "empty columns": lambda text: rewritten(text, lambda row: [*row, "", ""]),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "title": lambda text: "Daily report,,\n\n" + text,
    "zip": lambda text: zipped({"in/data.csv": text, "__MACOSX/in/._data.csv": "x"}),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def meaning(parsed):
    return parsed.kind, parsed.source, parsed.date, parsed.rows, parsed.records


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("name", files.CSV_FILES)
def test_saving_a_file_another_way_changes_nothing(name, save):
    text = files.CSV_FILES[name]

    assert meaning(read(SAVES[save](text))) == meaning(read(text))


@pytest.mark.parametrize("name", sorted(files.CSV_FILES.keys() - {"SECTORS", "HOLIDAYS"}))
def test_letter_case_matters_only_in_free_text(name):
    text = files.CSV_FILES[name]

    assert read(text.lower()) == read(text.upper()) == read(text)


@pytest.mark.parametrize(
    "spelling",
    [
        "15-FEB-2027",
        "15-Feb-27",
        "15FEB2027",
        "15/02/2027",
        "2/15/27",
        "15.02.2027",
        "20270215",
        '"Feb 15, 2027"',
        '"Monday, 15th February 2027"',
        "2027-02-15 00:00:00",
        "2027-02-14T18:30:00Z",
        "2/15/2027 12:00 AM",
    ],
)
def test_a_date_can_be_spelt_many_ways(spelling):
    assert read(files.DELTAS.replace("2027-02-15", spelling)).date == "2027-02-15"


@pytest.mark.parametrize(("other", "expected"), [("25/12/2027", "2027-02-01"), ("12/25/2027", "2027-01-02")])
def test_a_later_date_settles_whether_the_day_comes_first(other, expected):
    assert read(f"Date,Close\n01/02/2027,5\n{other},5\n").records[0].date == expected


@pytest.mark.parametrize("spelling", ['"1,23,45,678"', '"12,345,678"', "12345678.00"])
def test_thousands_can_be_grouped_the_indian_or_the_western_way(spelling):
    assert read(files.MWPL.replace("12345678", spelling)) == read(files.MWPL)


def test_a_comma_groups_thousands_unless_the_file_proves_otherwise():
    assert read("Date;Close\n2027-02-15;1,250\n").records[0].close == 12_500_000
    assert read("Date;Close\n2027-02-15;1,250\n2027-02-16;1,25\n").records[0].close == 12_500


def test_a_last_line_without_an_ending_is_noted():
    assert read(files.BAN_LIST.rstrip()).notes == ["Line 4 has no line ending. Check that it is not cut off."]
