# METADATA
# title: Expected shortfall
# description: >-
#   The portfolio's mean loss on the worst 1% of days, with this order, is within a share of the exposure
#   limit. With action `warn` it only warns. With `deny` it denies, unless the order does not raise the
#   figure, and also denies when the figure is doubtful or unknown. Cancels and exits are exempt.
# custom:
#   code: SHORTFALL_EXCEEDED
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Limits `shortfall_bps`, `shortfall_action`
#   unit: money
#   needs: [risk.shortfall_after, risk.doubts, limits.shortfall_bps, limits.exposure]
#   message: With this order the one-day expected shortfall is {observed}, above the threshold of {limit}.
#   remedy: Reduce the order, or hedge or close other positions.
#   cases:
#     doubtful:
#       message: >-
#         The expected shortfall is in doubt: {risk.doubts}.
#       remedy: Load a longer or corrected price history. Until then, do not rely on the figure.
#     action:
#       message: The limit `shortfall_action` is neither warn nor deny.
#       remedy: Ask risk staff to set `shortfall_action`.
package pehra.controls.shortfall

import data.pehra.request
import data.pehra.risk

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "warn" if {
	input.limits.shortfall_action == "warn"
	risk.is_over(input.risk.shortfall_after, input.limits.shortfall_bps)
} else := "pass" if {
	input.limits.shortfall_action == "warn"
} else := "pass" if {
	input.limits.shortfall_action == "deny"
	input.risk.doubts == []
	risk.is_acceptable(input.risk.shortfall, input.risk.shortfall_after, input.limits.shortfall_bps)
}

evidence := {"case": "action"} if {
	not risk.is_action(input.limits.shortfall_action)
} else := {"case": "doubtful"} if {
	input.limits.shortfall_action == "deny"
	count(input.risk.doubts) > 0
} else := risk.figures(input.risk.shortfall_after, input.limits.shortfall_bps)
