# METADATA
# title: Order settled
# description: >-
#   A modify waits until the previous change is answered, and an order carries at most 25 changes that the
#   broker's book has not confirmed.
# custom:
#   code: ORDER_BUSY
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 7 (automated execution)
#   confidence: design
#   nse_checks: [7]
#   setting: none
#   unit: count
#   needs: [target.changes_in_flight, target.changes_unconfirmed]
#   message: An earlier change to this order is still on its way to the broker ({observed} in flight).
#   remedy: Wait for the earlier change to settle, then send the modify again. A cancel need not wait.
#   cases:
#     unconfirmed:
#       message: The broker's book has yet to confirm {observed} changes to this order; the most is {limit}.
package pehra.controls.order_settled

import data.pehra.figure

_unconfirmed_max := 25

outcome := "not_applicable" if {
	input.op in {"PLACE_ORDER", "CANCEL_ORDER"}
} else := "pass" if {
	input.target.changes_in_flight == 0
	figure.is_whole(input.target.changes_unconfirmed)
	input.target.changes_unconfirmed < _unconfirmed_max
}

evidence := {"observed": input.target.changes_in_flight, "limit": 0} if {
	input.target.changes_in_flight != 0
} else := {"case": "unconfirmed", "observed": input.target.changes_unconfirmed, "limit": _unconfirmed_max}
