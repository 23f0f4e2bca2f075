# METADATA
# title: Book agrees
# description: Pehra's positions match those that the broker reports. Cancels and exits are exempt.
# custom:
#   code: POSITION_MISMATCH
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 7 (automated execution)
#   confidence: design
#   nse_checks: [7]
#   setting: none
#   unit: count
#   needs: [book.mismatches]
#   message: Pehra and the broker disagree on {observed} of the client's positions.
#   remedy: >-
#     Try again after the next read of the broker's book, and tell risk staff if it persists. Cancels and
#     exits still pass.
package pehra.controls.book_agrees

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.book.mismatches == 0
}

evidence := {"observed": input.book.mismatches, "limit": 0}
