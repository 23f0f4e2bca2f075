package pehra.controls.open_value_test

import data.pehra.controls.open_value
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	open_value.outcome == "not_applicable" with input as facts.bare_cancel
	open_value.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	open_value.outcome == "pass" with input as facts.place(_moving(0, 999))
	open_value.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not open_value.outcome with input as facts.place(_moving(0, 1001))
	open_value.evidence.observed == 1001 with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	open_value.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	open_value.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not open_value.outcome with input as facts.modify(_moving(2000, 2001))
	not open_value.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not open_value.outcome with input as facts.modify(_moving(null, null))
	not open_value.outcome with input as facts.place({"limits": {"open_order_value": null}})
}

_moving(before, after) := {
	"book": {"open_value": before, "open_value_after": after},
	"limits": {"open_order_value": 1000},
}
