package pehra.controls.after_market_test

import data.pehra.controls.after_market
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	after_market.outcome == "not_applicable" with input as facts.bare_cancel
}

test_an_ordinary_order_needs_no_facility if {
	after_market.outcome == "pass" with input as facts.place({"limits": {"after_market_orders": false}})
}

test_the_facility_must_be_on_even_for_an_exit if {
	after_market.outcome == "pass" with input as _queued({})
	not after_market.outcome with input as _queued({"limits": {"after_market_orders": false}})
	not after_market.outcome with input as facts.closing(_queued({"limits": {"after_market_orders": false}}))
	after_market.evidence == {} with input as _queued({"limits": {"after_market_orders": false}})
}

test_the_window_must_be_open_on_a_covered_date if {
	not after_market.outcome with input as _queued({"market": {"takes_after_market": false}})
	after_market.evidence.case == "window" with input as _queued({"market": {"takes_after_market": false}})
	not after_market.outcome with input as _queued({"market": {"covered": false}})
	after_market.evidence.case == "no_calendar" with input as _queued({"market": {"covered": false}})
}

test_the_order_must_be_for_the_day if {
	not after_market.outcome with input as _queued({"order": {"validity": "IOC"}})
	after_market.evidence.case == "validity" with input as _queued({"order": {"validity": "IOC"}})
}

_queued(changes) := object.union(facts.place(_at_night), changes)

_at_night := {"order": {"after_market": true}, "market": {"phase": "closed", "takes_after_market": true}}
