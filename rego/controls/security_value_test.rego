package pehra.controls.security_value_test

import data.pehra.controls.security_value
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	security_value.outcome == "not_applicable" with input as facts.bare_cancel
	security_value.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	security_value.outcome == "pass" with input as facts.place(_moving(0, 999))
	security_value.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not security_value.outcome with input as facts.place(_moving(0, 1001))
	security_value.evidence.observed == 1001 with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	security_value.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	security_value.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not security_value.outcome with input as facts.modify(_moving(2000, 2001))
	not security_value.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not security_value.outcome with input as facts.modify(_moving(null, null))
	not security_value.outcome with input as facts.place({"limits": {"security_value": null}})
}

_moving(before, after) := {
	"book": {"security": before, "security_after": after},
	"limits": {"security_value": 1000},
}
