package pehra.controls.firm_exposure_test

import data.pehra.controls.firm_exposure
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	firm_exposure.outcome == "not_applicable" with input as facts.bare_cancel
	firm_exposure.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	firm_exposure.outcome == "pass" with input as facts.place(_moving(0, 999))
	firm_exposure.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not firm_exposure.outcome with input as facts.place(_moving(0, 1001))
	firm_exposure.evidence == {} with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	firm_exposure.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	firm_exposure.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not firm_exposure.outcome with input as facts.modify(_moving(2000, 2001))
	not firm_exposure.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not firm_exposure.outcome with input as facts.modify(_moving(null, null))
	not firm_exposure.outcome with input as facts.place({"limits": {"firm_exposure": null}})
}

_moving(before, after) := {
	"firm": {"exposure": before, "exposure_after": after},
	"limits": {"firm_exposure": 1000},
}
