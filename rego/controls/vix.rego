# METADATA
# title: High volatility
# description: >-
#   India VIX is known and no higher than the threshold. With action `warn` it only warns, and with `deny` it
#   denies. Cancels and exits are exempt.
# custom:
#   code: VIX_HIGH
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Limits `vix`, `vix_action`
#   unit: hundredths
#   needs: [risk.vix, limits.vix]
#   message: India VIX is {observed}, above the threshold of {limit}.
#   remedy: Take less risk than usual, or wait for a calmer market.
#   cases:
#     unknown:
#       message: The level of India VIX is not known.
#       remedy: >-
#         Tell the operator if it lasts: the price feed gives no current VIX.
#     action:
#       message: The limit `vix_action` is neither warn nor deny.
#       remedy: Ask risk staff to set `vix_action`.
package pehra.controls.vix

import data.pehra.figure
import data.pehra.request
import data.pehra.risk

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	risk.is_action(input.limits.vix_action)
	figure.is_positive(input.risk.vix)
	figure.is_within(input.risk.vix, input.limits.vix)
} else := "warn" if {
	input.limits.vix_action == "warn"
}

evidence := {"case": "action"} if {
	not risk.is_action(input.limits.vix_action)
} else := {"case": "unknown"} if {
	input.risk.vix in {null, 0}
} else := {"observed": input.risk.vix, "limit": input.limits.vix}
