# METADATA
# title: Fresh book
# description: >-
#   The client's orders and positions were read from the broker recently. Cancels and exits are exempt.
# custom:
#   code: BOOK_STALE
#   http_status: 503
#   citation: NSE/INVG/69255 para 11.1, check 7 (automated execution)
#   confidence: design
#   nse_checks: [7]
#   setting: >-
#     `PEHRA_BOOK_AGE_MS`
#   unit: ms
#   needs: [book.age_ms, limits.book_age_ms]
#   message: The client's book was last read from the broker {observed} ago; the limit is {limit}.
#   remedy: Try again shortly. Cancels and exits still pass.
#   cases:
#     never_read:
#       message: The client's book has not yet been read from the broker.
package pehra.controls.book_fresh

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_recent(input.book.age_ms, input.limits.book_age_ms)
}

evidence := {"case": "never_read"} if {
	input.book.age_ms == null
} else := {"observed": input.book.age_ms, "limit": input.limits.book_age_ms}
