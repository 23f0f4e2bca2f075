# METADATA
# title: Intraday cut-off
# description: >-
#   No new MIS risk is taken from the time at which the broker starts to square off. Cancels, exits and
#   after-market orders are exempt.
# custom:
#   code: INTRADAY_CUTOFF
#   http_status: 403
#   citation: Brokers' published square-off times
#   confidence: secondary
#   setting: The calendar's intraday cut-offs
#   unit: time
#   needs: [order.product, market.now_ms, market.intraday_cutoff_ms]
#   message: New intraday orders stopped at {limit}; it is now {observed}.
#   remedy: Use CNC or NRML, or wait for the next session. Exits still pass.
package pehra.controls.intraday_cutoff

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.order.product in {"CNC", "NRML"}
} else := "pass" if {
	figure.is_below(input.market.now_ms, input.market.intraday_cutoff_ms)
} else := "not_applicable" if {
	input.order.after_market == true
} else := "not_applicable" if {
	# `market_open` denies this, and a holiday has no cut-off to name.
	input.market.phase == "closed"
}

evidence := {"observed": input.market.now_ms, "limit": input.market.intraday_cutoff_ms}
