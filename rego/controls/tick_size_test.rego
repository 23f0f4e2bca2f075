package pehra.controls.tick_size_test

import data.pehra.controls.tick_size
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	tick_size.outcome == "not_applicable" with input as facts.bare_cancel
}

test_the_price_must_sit_on_a_tick if {
	not tick_size.outcome with input as facts.place({"order": {"price": 999999}})
	tick_size.outcome == "pass" with input as facts.place({"order": {"price": 1000000}})
	not tick_size.outcome with input as facts.exit({"order": {"price": 1000001}})
	tick_size.evidence == {"observed": 1000001, "limit": 500} with input as facts.place({"order": {"price": 1000001}})
}

test_the_trigger_must_sit_on_a_tick if {
	not tick_size.outcome with input as facts.stop("BUY", 1010000, 1000499)
	tick_size.outcome == "pass" with input as facts.stop("BUY", 1010000, 1000500)
	not tick_size.outcome with input as facts.stop("BUY", 1010000, 1000501)
	tick_size.evidence.case == "trigger" with input as facts.stop("BUY", 1010000, 1000501)
}

test_zero_and_fractions_are_off_tick if {
	not tick_size.outcome with input as facts.place({"order": {"price": 0}})
	not tick_size.outcome with input as facts.place({"order": {"price": 1000000.5}})
}
