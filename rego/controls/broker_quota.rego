# METADATA
# title: Broker's longer windows
# description: >-
#   A client's requests stay within the broker's limits for a minute and a day. New risk may use 90% of each,
#   which keeps the rest for exits. Cancels are exempt.
# custom:
#   code: BROKER_QUOTA_EXCEEDED
#   http_status: 429
#   citation: Brokers' API documentation; the share kept for exits is Pehra's own
#   confidence: design
#   setting: Limits `orders_per_minute`, `orders_per_day`
#   unit: count
#   needs: [rate.minute, rate.day, limits.orders_per_minute, limits.orders_per_day]
#   message: >-
#     The client has made {observed} requests in the last minute, and an order of this kind may use {limit} of
#     the broker's {limits.orders_per_minute}.
#   remedy: Wait up to a minute, then send the request again. Cancels still pass.
#   cases:
#     day:
#       message: >-
#         The client has made {observed} requests today, and an order of this kind may use {limit} of the
#         broker's {limits.orders_per_day}.
#       remedy: Wait for the next trading day. Cancels still pass.
package pehra.controls.broker_quota

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	_has_room(input.rate.day, input.limits.orders_per_day)
	_has_room(input.rate.minute, input.limits.orders_per_minute)
}

evidence := _figures(input.rate.minute, input.limits.orders_per_minute) if {
	_has_room(input.rate.day, input.limits.orders_per_day)
} else := object.union(_figures(input.rate.day, input.limits.orders_per_day), {"case": "day"})

default _tenths := 9

_tenths := 10 if request.is_exit

_has_room(used, limit) if {
	figure.is_below(used, limit)
	(used + 1) * 10 <= limit * _tenths
}

# The share is cut to whole requests first, so that wording has nothing to round.
_figures(used, limit) := {"observed": used, "limit": share - (share % 10), "limit_divisor": 10} if {
	figure.is_whole(limit)
	share := limit * _tenths
}
