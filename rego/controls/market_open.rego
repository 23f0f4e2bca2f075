# METADATA
# title: Market open
# description: >-
#   The calendar covers today, and the instrument's trading session is under way. Cancels are exempt.
# custom:
#   code: MARKET_CLOSED
#   http_status: 403
#   citation: SEBI HO/47/11/11(3)2025-MRD-POD2/I/23843/2026; NSE/CMTR/77355; NSE/FAOP/77356
#   confidence: corroborated
#   setting: The market calendar
#   unit: time
#   needs: [market.now_ms, market.opens_ms, market.closes_ms]
#   message: The market closed at {limit}; it is now {observed}.
#   remedy: Send the order during a trading session.
#   cases:
#     early:
#       message: The market opens at {limit}; it is now {observed}.
#     holiday:
#       message: The market has no trading session today.
#     no_calendar:
#       message: The market calendar does not cover today for this instrument.
#       remedy: If the instrument is right, ask the operator to load a current calendar.
package pehra.controls.market_open

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	figure.is_whole(input.market.now_ms)
	figure.is_whole(input.market.opens_ms)
	figure.is_whole(input.market.closes_ms)
	input.market.opens_ms <= input.market.now_ms
	input.market.now_ms < input.market.closes_ms
}

evidence := {"case": "no_calendar"} if {
	input.market == null
} else := {"case": "holiday"} if {
	input.market.opens_ms >= input.market.closes_ms
} else := {"case": "early", "observed": input.market.now_ms, "limit": input.market.opens_ms} if {
	input.market.now_ms < input.market.opens_ms
} else := {"observed": input.market.now_ms, "limit": input.market.closes_ms}
