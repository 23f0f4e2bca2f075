"""How much a file may hold, so that a wrong one cannot take the gateway's memory."""

MEGABYTE = 1_000_000

UNPACKED_BYTES_MAX = 200 * MEGABYTE
ROWS_MAX = 2_000_000
LINE_BYTES_MAX = 100_000
HOLIDAY_JSON_BYTES_MAX = 5 * MEGABYTE
# The header must be among this many first lines.
HEAD_LINES_MAX = 30
