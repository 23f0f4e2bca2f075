# METADATA
# title: Market order protection
# description: >-
#   A MARKET or SL-M order states a protection, and goes out as a limit order at the protected price or the
#   band's edge. Cancels are exempt.
# custom:
#   code: MARKET_ORDER_UNPROTECTED
#   http_status: 403
#   citation: >-
#     NSE/INVG/69255 para 11.1, check 5 (market price protection); NSE/INVG/73992 para 8.1.12; NSE/CMTR/68802;
#     NSE/FAOP/69296
#   confidence: corroborated
#   nse_checks: [5]
#   setting: none
#   unit: text
#   needs: [order.asked_type]
#   message: An algo may not send an order of type {observed} without price protection.
#   remedy: Give a market protection above zero, or send a LIMIT or SL order.
package pehra.controls.market_order

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.order.asked_type in {"LIMIT", "SL"}
} else := "pass" if {
	input.order.asked_type in {"MARKET", "SL-M"}
	figure.is_positive(input.order.protection_bps)
}

evidence := {"observed": input.order.asked_type}
