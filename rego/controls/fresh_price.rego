# METADATA
# title: Fresh price
# description: >-
#   There is a last price, received recently and stamped recently by the exchange. An exit or an
#   after-market order needs no recent stamp, nor does a GTT while the market is closed. Cancels are exempt.
# custom:
#   code: PRICE_STALE
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 4 (trade price protection) needs a reference price
#   confidence: design
#   setting: >-
#     `PEHRA_QUOTE_AGE_MS`, `PEHRA_EXCHANGE_AGE_MS`
#   unit: ms
#   needs: [quote.age_ms, quote.exchange_age_ms, limits.quote_age_ms, limits.exchange_age_ms]
#   message: The last price was received {observed} ago; the limit is {limit}.
#   remedy: Try again shortly. If it persists, the price feed is down or the instrument is not trading.
#   cases:
#     exchange:
#       message: The exchange stamped the last price {observed} ago; the limit is {limit}.
#     no_price:
#       message: There is no last price for this instrument.
package pehra.controls.fresh_price

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	figure.is_positive(input.quote.last)
	_received_recently
	figure.is_recent(input.quote.exchange_age_ms, input.limits.exchange_age_ms)
} else := "pass" if {
	request.is_exit
	figure.is_positive(input.quote.last)
	_received_recently
} else := "pass" if {
	input.order.after_market == true
	figure.is_positive(input.quote.last)
	_received_recently
} else := "pass" if {
	request.is_gtt
	input.market.phase == "closed"
	figure.is_positive(input.quote.last)
	_received_recently
}

evidence := {"case": "no_price"} if {
	input.quote == null
} else := {"case": "no_price"} if {
	input.quote.last == 0
} else := {"case": "exchange", "observed": input.quote.exchange_age_ms, "limit": input.limits.exchange_age_ms} if {
	_received_recently
} else := {"observed": input.quote.age_ms, "limit": input.limits.quote_age_ms}

_received_recently if figure.is_recent(input.quote.age_ms, input.limits.quote_age_ms)
