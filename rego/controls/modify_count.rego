# METADATA
# title: Modifies per order
# description: One order is modified no more often than the broker allows.
# custom:
#   code: MODIFY_LIMIT_EXCEEDED
#   http_status: 403
#   citation: Broker policy
#   confidence: design
#   setting: Limit `modifies_per_order`
#   unit: count
#   needs: [target.modifies, limits.modifies_per_order]
#   message: The order has been modified {observed} times, and the limit is {limit}.
#   remedy: Cancel the order and place a new one.
package pehra.controls.modify_count

import data.pehra.figure

outcome := "not_applicable" if {
	input.op in {"PLACE_ORDER", "CANCEL_ORDER"}
} else := "pass" if {
	figure.is_below(input.target.modifies, input.limits.modifies_per_order)
}

evidence := {"observed": input.target.modifies, "limit": input.limits.modifies_per_order}
