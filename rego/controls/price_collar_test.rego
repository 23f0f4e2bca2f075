package pehra.controls.price_collar_test

import data.pehra.controls.price_collar
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	price_collar.outcome == "not_applicable" with input as facts.bare_cancel
}

test_the_collar_includes_its_upper_edge if {
	price_collar.outcome == "pass" with input as facts.place({"order": {"price": 1049999}})
	price_collar.outcome == "pass" with input as facts.place({"order": {"price": 1050000}})
	not price_collar.outcome with input as facts.place({"order": {"price": 1050001}})
	price_collar.evidence.limit == 1050000 * 10000 with input as facts.place({"order": {"price": 1050001}})
}

test_the_collar_includes_its_lower_edge if {
	price_collar.outcome == "pass" with input as facts.place({"order": {"price": 950001}})
	price_collar.outcome == "pass" with input as facts.place({"order": {"price": 950000}})
	not price_collar.outcome with input as facts.exit({"order": {"price": 949999}})
	price_collar.evidence.limit == 950000 * 10000 with input as facts.place({"order": {"price": 949999}})
}

test_a_waiting_stop_is_measured_from_its_trigger if {
	price_collar.outcome == "pass" with input as facts.stop("BUY", 2100000, 2000000)
	not price_collar.outcome with input as facts.stop("BUY", 2100001, 2000000)
	price_collar.outcome == "pass" with input as facts.stop("SELL", 475000, 500000)
	not price_collar.outcome with input as facts.stop("SELL", 474999, 500000)
}

test_a_stop_that_would_fire_at_once_is_measured_from_the_last_price if {
	not price_collar.outcome with input as facts.stop("BUY", 500000, 500000)
	not price_collar.outcome with input as facts.stop("SELL", 2000000, 2000000)
	price_collar.outcome == "pass" with input as facts.stop("SELL", 1000000, 2000000)
}

test_there_is_no_collar_without_a_price if {
	not price_collar.outcome with input as facts.place({"quote": null})
	not price_collar.outcome with input as facts.stop("BUY", 1000000, null)
}
