# METADATA
# title: Value at risk
# description: >-
#   The portfolio's one-day 99% value at risk, with this order, is within a share of the exposure limit, and
#   rests on sound price history. With action `warn` it only warns. With `deny` it denies, unless the order
#   does not raise the figure, and also denies when the figure is doubtful or unknown. Cancels and exits are
#   exempt.
# custom:
#   code: VAR_EXCEEDED
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Limits `var_bps`, `var_action`
#   unit: money
#   needs: [risk.var_after, risk.doubts, limits.var_bps, limits.exposure]
#   message: With this order the one-day value at risk is {observed}, above the threshold of {limit}.
#   remedy: Reduce the order, or hedge or close other positions.
#   cases:
#     doubtful:
#       message: >-
#         The value at risk is in doubt: {risk.doubts}.
#       remedy: Load a longer or corrected price history. Until then, do not rely on the figure.
#     over_and_doubtful:
#       message: >-
#         With this order the one-day value at risk is {observed}, above the threshold of {limit}. The figure
#         is in doubt: {risk.doubts}.
#     action:
#       message: The limit `var_action` is neither warn nor deny.
#       remedy: Ask risk staff to set `var_action`.
package pehra.controls.value_at_risk

import data.pehra.request
import data.pehra.risk

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.limits.var_action == "warn"
	input.risk.doubts == []
	risk.is_within(input.risk.var_after, input.limits.var_bps)
} else := "warn" if {
	input.limits.var_action == "warn"
} else := "pass" if {
	input.limits.var_action == "deny"
	input.risk.doubts == []
	risk.is_acceptable(input.risk.var, input.risk.var_after, input.limits.var_bps)
}

evidence := {"case": "action"} if {
	not risk.is_action(input.limits.var_action)
} else := object.union(risk.figures(input.risk.var_after, input.limits.var_bps), {"case": "over_and_doubtful"}) if {
	count(input.risk.doubts) > 0
	risk.is_over(input.risk.var_after, input.limits.var_bps)
} else := {"case": "doubtful"} if {
	count(input.risk.doubts) > 0
} else := risk.figures(input.risk.var_after, input.limits.var_bps)
