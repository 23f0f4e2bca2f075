package pehra.controls.instrument_permitted_test

import data.pehra.controls.instrument_permitted
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	instrument_permitted.outcome == "not_applicable" with input as facts.bare_cancel
	instrument_permitted.outcome == "not_applicable" with input as facts.bare_exit
}

test_a_permitted_instrument_passes if {
	instrument_permitted.outcome == "pass" with input as facts.place({})
}

test_a_barred_instrument_fails if {
	not instrument_permitted.outcome with input as facts.place({"instrument": {"permitted": false}})
	instrument_permitted.evidence.observed == "INFY" with input as facts.place({"instrument": {"permitted": false}})
}
