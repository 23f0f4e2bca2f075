package pehra.controls.option_stop_test

import data.pehra.controls.option_stop
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	option_stop.outcome == "not_applicable" with input as facts.bare_cancel
}

test_an_option_takes_every_type_but_a_stop_market_order if {
	option_stop.outcome == "pass" with input as facts.option({"order": {"asked_type": "SL"}})
	option_stop.outcome == "pass" with input as facts.option({"order": {"asked_type": "MARKET"}})
	not option_stop.outcome with input as facts.option(_stop_market)
	not option_stop.outcome with input as facts.closing(facts.option(_stop_market))
	option_stop.evidence.observed == "NIFTY27JAN25000CE" with input as facts.option(_stop_market)
}

test_shares_and_futures_take_a_stop_market_order if {
	option_stop.outcome == "pass" with input as facts.place(_stop_market)
	option_stop.outcome == "pass" with input as facts.future(_stop_market)
}

_stop_market := {"order": {"asked_type": "SL-M", "protection_bps": 100}}
