# METADATA
# title: Product allowed
# description: Shares trade as MIS or CNC, and derivatives as MIS or NRML. Cancels and exits are exempt.
# custom:
#   code: PRODUCT_NOT_ALLOWED
#   http_status: 403
#   citation: Broker policy
#   confidence: design
#   setting: none
#   unit: text
#   needs: [order.product, instrument.kind]
#   message: >-
#     Product {observed} does not suit {order.symbol}, which takes one of: {limit}.
#   remedy: Use MIS for intraday, CNC for delivery of shares, or NRML to carry a derivative forward.
package pehra.controls.product_allowed

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.order.product in _products
}

evidence := {"observed": input.order.product, "limit": _products}

_products := ["MIS", "CNC"] if input.instrument.kind == "equity"

_products := ["MIS", "NRML"] if input.instrument.kind in {"future", "call", "put"}
