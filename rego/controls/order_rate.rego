# METADATA
# title: Order rate
# description: >-
#   A client's places, modifies and cancels on one exchange stay within its limit in any rolling second, and
#   never exceed 10.
# custom:
#   code: RATE_EXCEEDED
#   http_status: 429
#   citation: >-
#     NSE/INVG/67858 B.2, B.5 and F. The circular counts calendar seconds and is silent on modifies and
#     cancels; this rule is stricter
#   confidence: corroborated
#   setting: The client's `orders_per_second` limit
#   unit: count
#   needs: [rate.count, limits.orders_per_second]
#   message: The client has already used {observed} of its {limit} requests a second on this exchange.
#   remedy: Wait a second, then send the request again.
package pehra.controls.order_rate

import data.pehra.figure

_exchange_threshold := 10

outcome := "pass" if {
	figure.is_whole(input.rate.count)
	input.rate.count < _limit
}

evidence := {"observed": input.rate.count, "limit": _limit}

_limit := min([input.limits.orders_per_second, _exchange_threshold]) if {
	figure.is_whole(input.limits.orders_per_second)
}
