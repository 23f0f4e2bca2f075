# METADATA
# title: Mandate's daily budget
# description: >-
#   The filled, working and unknown value of the key's orders today, less its exits, stays within its budget. A
#   key with a budget cannot raise another key's order. Cancels, exits and modifies that do not raise the order
#   are exempt.
# custom:
#   code: MANDATE_BUDGET
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `daily_budget`
#   unit: money
#   needs: [mandate.daily_budget, mandate.used_after]
#   message: The order would take this key's use of its daily budget to {observed}, above the {limit} that it has.
#   remedy: >-
#     Cancel working orders, or reduce this one. At this price the budget allows a quantity of
#     {mandate.fits_budget}.
#   cases:
#     other_key:
#       message: A key with a daily budget cannot raise an order that it did not place.
#       remedy: Place a new order for the extra quantity, or cancel this one and place it again.
package pehra.controls.mandate_budget

import data.pehra.figure
import data.pehra.mandate
import data.pehra.request

outcome := "not_applicable" if {
	mandate.sets_no_limit
} else := "pass" if {
	input.mandate.daily_budget == null
} else := "pass" if {
	input.mandate.own_order == true
	figure.is_within(input.mandate.used_after, input.mandate.daily_budget)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.order.value, input.target.value)
	figure.is_within(input.order.quantity, input.target.quantity)
}

evidence := {"case": "other_key"} if {
	input.mandate.own_order == false
} else := {"observed": input.mandate.used_after, "limit": input.mandate.daily_budget}
