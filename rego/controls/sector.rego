# METADATA
# title: Sector concentration
# description: >-
#   The client's exposure to the instrument's sector, with this order, is within a share of the exposure
#   limit. With action `warn` it only warns. With `deny` it denies, unless the order does not raise the
#   figure, and also denies when the figure is unknown, as it is for an instrument with no known sector.
#   Cancels and exits are exempt.
# custom:
#   code: SECTOR_CONCENTRATION
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Limits `sector_bps`, `sector_action`, and the sector file
#   unit: money
#   needs: [risk.sector_value_after, limits.sector_bps, limits.exposure]
#   message: With this order exposure to the {risk.sector} sector is {observed}, above the threshold of {limit}.
#   remedy: Reduce the order, or first reduce other positions in the sector.
#   cases:
#     unknown:
#       message: The sector of {order.symbol} is not known.
#       remedy: Ask the operator to load a sector file that holds it.
#     action:
#       message: The limit `sector_action` is neither warn nor deny.
#       remedy: Ask risk staff to set `sector_action`.
package pehra.controls.sector

import data.pehra.request
import data.pehra.risk

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "warn" if {
	input.limits.sector_action == "warn"
	is_string(input.risk.sector)
	risk.is_over(input.risk.sector_value_after, input.limits.sector_bps)
} else := "pass" if {
	input.limits.sector_action == "warn"
} else := "pass" if {
	input.limits.sector_action == "deny"
	is_string(input.risk.sector)
	risk.is_acceptable(input.risk.sector_value, input.risk.sector_value_after, input.limits.sector_bps)
}

evidence := {"case": "action"} if {
	not risk.is_action(input.limits.sector_action)
} else := {"case": "unknown"} if {
	input.risk.sector == null
} else := risk.figures(input.risk.sector_value_after, input.limits.sector_bps)
