# METADATA
# title: Delivery sale covered
# description: >-
#   A CNC sale is no larger than the holding, plus the day's net purchases, less other open sales. A
#   trade-for-trade share bought today cannot be sold today. Cancels are exempt.
# custom:
#   code: INSUFFICIENT_HOLDINGS
#   http_status: 403
#   citation: SEBI's short-selling framework of 5 January 2024 bans naked short sales; the test is Pehra's own
#   confidence: design
#   setting: The client's holdings at the broker
#   unit: count
#   needs: [delivery.selling, delivery.sellable]
#   message: The order sells {observed} {order.symbol} for delivery, and only {limit} can be sold.
#   remedy: Sell no more than is held, or cancel other open sales first.
package pehra.controls.delivery_sale

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "not_applicable" if {
	input.order.side == "BUY"
} else := "not_applicable" if {
	input.order.product in {"MIS", "NRML"}
} else := "pass" if {
	figure.is_within(input.delivery.selling, input.delivery.sellable)
} else := "pass" if {
	request.is_exit
	input.delivery == null
}

evidence := {"observed": input.delivery.selling, "limit": input.delivery.sellable}
