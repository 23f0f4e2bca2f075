# METADATA
# title: Margin
# description: >-
#   The margin that the request adds fits the client's free funds, read from the broker recently, less what is
#   in flight. Cancels, exits and requests that need no more margin are exempt.
# custom:
#   code: INSUFFICIENT_MARGIN
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 8 (net position against margin)
#   confidence: corroborated
#   nse_checks: [8]
#   setting: The client's funds at the broker, and `PEHRA_BOOK_AGE_MS` for their age
#   unit: money
#   needs: [margin.required, margin.free, margin.funds_age_ms, limits.book_age_ms]
#   message: The order needs {observed} of margin, and {limit} is free.
#   remedy: Reduce the order, cancel working orders or add funds at the broker.
#   cases:
#     bound:
#       message: >-
#         The order could not be shown to fit: it may need up to {observed} of margin, and {limit} is free.
#       remedy: Reduce the order, or try again when the broker can give its own margin figure.
#     stale:
#       unit: ms
#       message: The client's funds were last read from the broker {observed} ago; the limit is {limit}.
#       remedy: Try again shortly. Cancels and exits still pass.
#     no_funds:
#       message: The client's funds have not been read from the broker.
#       remedy: Try again shortly. Cancels and exits still pass.
#     no_figure:
#       message: The margin that this order needs is not known.
#       remedy: Try again shortly. Cancels and exits still pass.
package pehra.controls.margin

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.margin.required == 0
} else := "pass" if {
	_funds_fresh
	figure.is_within(input.margin.required, input.margin.free)
}

evidence := {"case": "no_figure"} if {
	input.margin.required == null
} else := {"case": "no_funds"} if {
	null in {input.margin.free, input.margin.funds_age_ms}
} else := {"case": "stale", "observed": input.margin.funds_age_ms, "limit": input.limits.book_age_ms} if {
	not _funds_fresh
} else := {"case": "bound", "observed": input.margin.required, "limit": input.margin.free} if {
	input.margin.source == "bound"
} else := {"observed": input.margin.required, "limit": input.margin.free}

_funds_fresh if figure.is_recent(input.margin.funds_age_ms, input.limits.book_age_ms)
