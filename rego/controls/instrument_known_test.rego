package pehra.controls.instrument_known_test

import data.pehra.controls.instrument_known
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	instrument_known.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_listed_instrument_passes if {
	instrument_known.outcome == "pass" with input as facts.place({})
}

test_an_unlisted_instrument_fails_even_for_an_exit if {
	not instrument_known.outcome with input as facts.place({"instrument": null})
	not instrument_known.outcome with input as facts.exit({"instrument": null})
	instrument_known.evidence.observed == "INFY" with input as facts.place({"instrument": null})
}

test_an_unheard_of_kind_fails if {
	not instrument_known.outcome with input as facts.place({"instrument": {"kind": "bond"}})
}
