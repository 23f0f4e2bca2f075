# METADATA
# title: Lot size
# description: >-
#   The quantity is a positive multiple of the contract's lot. A contract of unknown size takes no order, not
#   even an exit, since the broker may count it in other units. Cancels are exempt.
# custom:
#   code: QUANTITY_OFF_LOT
#   http_status: 403
#   citation: NSE's lot size file, `fo_mktlots.csv`; NSE/FAOP/70616
#   confidence: primary
#   setting: The instrument's lot
#   unit: count
#   needs: [order.quantity, instrument.lot]
#   message: The quantity {observed} is not a positive multiple of the lot, {limit}.
#   remedy: Give the quantity in units, not lots, as a multiple of the lot.
#   cases:
#     unknown_size:
#       message: The size of one contract of {order.symbol} is not known.
#       remedy: Ask the operator to load its lot size. Until then, close any position at the broker.
package pehra.controls.lot_size

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	figure.is_multiple(input.order.quantity, input.instrument.lot)
}

evidence := {"case": "unknown_size"} if {
	input.instrument.lot == null
} else := {"observed": input.order.quantity, "limit": input.instrument.lot}
