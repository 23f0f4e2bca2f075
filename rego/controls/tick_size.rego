# METADATA
# title: Tick size
# description: >-
#   The price, and a stop order's trigger, are positive multiples of the instrument's tick. Cancels are
#   exempt.
# custom:
#   code: PRICE_OFF_TICK
#   http_status: 403
#   citation: Exchange contract specifications; NSE/FAOP/70382 for stock options
#   confidence: corroborated
#   setting: The instrument's tick
#   unit: money
#   needs: [order.price, order.trigger_price, instrument.tick]
#   message: The price {observed} is not a positive multiple of the tick, {limit}.
#   remedy: Round to a multiple of the tick. Pehra never rounds an order itself.
#   cases:
#     trigger:
#       message: The trigger price {observed} is not a positive multiple of the tick, {limit}.
package pehra.controls.tick_size

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	_price_on_tick
	is_string(input.order.order_type)
	input.order.order_type != "SL"
} else := "pass" if {
	_price_on_tick
	input.order.order_type == "SL"
	figure.is_multiple(input.order.trigger_price, input.instrument.tick)
}

evidence := {"case": "trigger", "observed": input.order.trigger_price, "limit": input.instrument.tick} if {
	_price_on_tick
} else := {"observed": input.order.price, "limit": input.instrument.tick}

_price_on_tick if figure.is_multiple(input.order.price, input.instrument.tick)
