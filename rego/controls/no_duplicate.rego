# METADATA
# title: No accidental duplicate
# description: >-
#   A new order does not repeat one whose outcome is unknown or was only just found, unless the caller says
#   that it means to or it is a staff square-off. Over MCP, or under a mandate's `refuse_duplicates`, nor does
#   it repeat one that was sent or held in the last 5 seconds.
# custom:
#   code: DUPLICATE_ORDER
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 7 (automated execution)
#   confidence: design
#   nse_checks: [7]
#   setting: Mandate `refuse_duplicates`
#   unit: count
#   needs: [book.doubtful_twins]
#   message: An identical earlier order may be live at the broker ({observed} in doubt).
#   remedy: >-
#     Follow the earlier order, or resend with `"intended_duplicate": true` if you want both.
#   cases:
#     recent:
#       unit: text
#       message: An identical order, {observed}, was made within the last 5 seconds.
#       remedy: >-
#         If this is a retry, follow that order. To send this one as well, as when closing a position in equal
#         parts, resend it now with `"intended_duplicate": true`.
package pehra.controls.no_duplicate

import data.pehra.request

outcome := "not_applicable" if {
	input.op in {"MODIFY_ORDER", "CANCEL_ORDER"}
} else := "pass" if {
	input.book.doubtful_twins == 0
	input.book.recent_twin == null
} else := "pass" if {
	input.order.intended_duplicate == true
} else := "pass" if {
	# An exit's size already allows for the exits in doubt, so this one closes only what they leave.
	request.is_exit
	input.order.square_off == true
}

evidence := {"case": "recent", "observed": input.book.recent_twin} if {
	is_string(input.book.recent_twin)
} else := {"observed": input.book.doubtful_twins, "limit": 0}
