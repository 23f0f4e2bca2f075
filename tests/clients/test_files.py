"""A file of clients gives the right values, or a message that names the row and the column."""

import datetime
import io
import zipfile

import msgspec
import openpyxl
import pytest

from gateway.clients.files import reader, workbook


def read(content, ignore=()):
    found = reader.read_clients(content if isinstance(content, bytes) else content.encode(), ignore)
    return msgspec.json.decode(found.edits), found.faults


def xlsx(*rows, adjust=None):
    """A cell that is a pair is a value and its format."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells, 1):
            value, shown = cell if isinstance(cell, tuple) else (cell, None)
            written = book.active.cell(row, column, value)
            written.number_format = shown or written.number_format
    if adjust:
        adjust(book)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'client_id,segments,exposure,order_value\n00123,"equity,derivatives","10,00,000",Rs 5 lakh\n',
        "\ufeffOur clients\r\n\r\nClient Code;Segments;Exposure;Order value\r\n00123;CASH + F&O;₹10,00,000/-;5L\r\n",
        'UCC\tSegment\tEXPOSURE\torder-value\n="00123"\tEQ/FO\t0.1 cr\t500000.00\n',
        xlsx(
            ["Clients"],
            ["UCC", "segments", "exposure", "order_value"],
            [(123, "00000"), "EQ FO", 1e6, "5 lakh"],
        ),
        xlsx(["UCC", "segments", "exposure", "order_value"], ["00123", "EQ FO", (1e6, "#,##0.00"), 500000]),
    ],
    ids=range(5),
)
def test_every_usual_spelling_reads_the_same(content):
    (edit,), faults = read(content)

    assert (edit["id"], edit["segments"], faults) == ("00123", ["derivatives", "equity"], [])
    assert edit["limits"] == {"exposure": "1000000.00", "order_value": "500000.00"}


def test_a_blank_leaves_a_value_and_the_word_remove_clears_it():
    edits, _ = read("client_id,group,pan,exposure\nA,,,\nB,remove,Remove,REMOVE\n")

    cleared = {"id": "B", "group": None, "pan_hash": None, "limits": {"exposure": None}, "row": 3}
    assert edits == [{"id": "A", "row": 2}, cleared]


def test_every_error_is_listed_by_row_and_column_and_no_pan_is_quoted():
    rows = [
        "client_id,Turnovr,pan,exposure,status",
        "ab1,x,ABCDE1234,0,gone",
        "AB1,x,,1.500,",
        "1.2E+11,x,,,",
        ",x,,5,",
    ]
    _, faults = read("\n".join(rows))

    assert [(each.row, each.column) for each in faults] == [
        *[(1, "'Turnovr'"), (2, "pan"), (2, "exposure"), (2, "status")],
        *[(3, "exposure"), (3, "client_id"), (4, "client_id"), (5, "client_id")],
    ]
    assert "ABCDE" not in str(faults)
    assert read("client_id,Name,Branch\nA,x,y\n", ["branch"]) == ([{"id": "A", "row": 2}], [])


@pytest.mark.parametrize(
    ("code", "amount", "cause"),
    [
        (1234567890123456, 5, "may have altered"),
        (12.5, 5, "may have altered"),
        ((123, '"AB"000'), 5, "shown in the format"),
        (datetime.date(2027, 3, 1), 5, "into a date"),
        ("A", (5, '0 "lakh"'), "another figure"),
        ("A", (1, "0%"), "another figure"),
        ("A", "=1+1", "no saved value"),
        ("A", "#N/A", "error"),
    ],
)
def test_a_cell_that_a_spreadsheet_may_have_changed_is_never_guessed_at(code, amount, cause):
    _, (fault,) = read(xlsx(["client_id", "exposure"], [code, amount]))

    assert fault.row == 2
    assert cause in fault.problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"client_id\n", "no clients"),
        (b"client_id,restricted\nA,n/a\n", "unclear"),
        (b"client_id,exposure\nA,1.25E+06\n", "lost digits"),
        (b"name,city\nx,y\n", "No header"),
        ("client_id\nA\n".encode("utf-16"), "not UTF-8"),
        (b"client_id,exposure\nA,10,00,000\n", "quotation marks"),
        (xlsx(["client_id"], ["A"])[:-40], "damaged"),
        (xlsx(["client_id"], ["A", 5]), "right of the last"),
        (xlsx(["client_id"], ["A"], adjust=lambda book: book.copy_worksheet(book.active)), "both list"),
        (
            xlsx(["ucc", "vix"], ["A", 900], ["B"], adjust=lambda book: book.active.merge_cells("B2:B3")),
            "merged",
        ),
        (b"client_id,pan\n" + b"".join(b"A%d,AAAAA0000A\n" % n for n in range(60)), "placeholder"),
    ],
    ids=range(12),
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(content, cause):
    assert cause in str(read(content)[1][0])


def test_rows_and_unpacked_size_are_bounded(monkeypatch):
    monkeypatch.setattr(reader, "ROWS_MAX", 2)
    monkeypatch.setattr(workbook, "UNPACKED_BYTES_MAX", 100_000)
    padded = io.BytesIO(xlsx(["client_id"], ["A"]))
    with zipfile.ZipFile(padded, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(100_000))

    assert "limit of 2 clients" in str(read("client_id\nA\nB\nC\n")[1][0])
    assert "unpacked" in str(read(padded.getvalue())[1][0])
