# METADATA
# title: After-market order
# description: >-
#   An after-market order, an exit included, needs the facility to be on, a date that the calendar covers, the
#   broker's window to be open, and DAY validity. Cancels are exempt.
# custom:
#   code: AFTER_MARKET_NOT_ALLOWED
#   http_status: 403
#   citation: >-
#     Broker policy: the queue is the broker's, not a phase of the exchange
#   confidence: design
#   setting: Limit `after_market_orders`, and the calendar's after-market window
#   unit: text
#   needs: [order.after_market, order.validity, market.covered, market.takes_after_market,
#     limits.after_market_orders]
#   message: After-market orders are not enabled for this client.
#   remedy: Send an ordinary order during a trading session, or ask risk staff to enable them.
#   cases:
#     no_calendar:
#       message: The market calendar does not cover {market.date} for this instrument.
#       remedy: Ask the operator to load a current calendar.
#     window:
#       message: The broker is not taking after-market orders now.
#       remedy: Send an ordinary order if the market is open, or wait for the broker's after-market window.
#     validity:
#       message: An after-market order cannot have {observed} validity.
#       remedy: Use DAY validity.
package pehra.controls.after_market

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.order.after_market == false
} else := "pass" if {
	input.order.after_market == true
	input.limits.after_market_orders == true
	input.market.covered == true
	input.market.takes_after_market == true
	input.order.validity == "DAY"
}

evidence := {} if {
	input.limits.after_market_orders == false
} else := {"case": "no_calendar"} if {
	input.market.covered == false
} else := {"case": "window"} if {
	input.market.takes_after_market == false
} else := {"case": "validity", "observed": input.order.validity, "limit": "DAY"} if {
	input.order.validity != "DAY"
}
