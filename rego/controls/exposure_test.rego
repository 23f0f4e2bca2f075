package pehra.controls.exposure_test

import data.pehra.controls.exposure
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	exposure.outcome == "not_applicable" with input as facts.bare_cancel
	exposure.outcome == "not_applicable" with input as facts.bare_exit
}

test_exposure_may_reach_the_limit if {
	exposure.outcome == "pass" with input as facts.place({"book": {"exposure_after": 99999999}})
	exposure.outcome == "pass" with input as facts.place({"book": {"exposure_after": 100000000}})
	not exposure.outcome with input as facts.place({"book": {"exposure_after": 100000001}})
	exposure.evidence.observed == 100000001 with input as facts.place({"book": {"exposure_after": 100000001}})
}

test_a_modify_above_the_limit_passes_unless_it_adds_exposure if {
	lowered := facts.modify({"book": {"exposure": 200000000, "exposure_after": 199999999}})
	exposure.outcome == "pass" with input as lowered
	unchanged := facts.modify({"book": {"exposure": 200000000, "exposure_after": 200000000}})
	exposure.outcome == "pass" with input as unchanged
	not exposure.outcome with input as facts.modify({"book": {"exposure": 200000000, "exposure_after": 200000001}})
}

test_a_place_above_the_limit_fails_even_if_it_adds_nothing if {
	not exposure.outcome with input as facts.place({"book": {"exposure": 200000000, "exposure_after": 200000000}})
}

test_unknown_exposure_fails if {
	not exposure.outcome with input as facts.modify({"book": {"exposure": null, "exposure_after": null}})
}
