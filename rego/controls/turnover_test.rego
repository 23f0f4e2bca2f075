package pehra.controls.turnover_test

import data.pehra.controls.turnover
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	turnover.outcome == "not_applicable" with input as facts.bare_cancel
	turnover.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	turnover.outcome == "pass" with input as facts.place(_moving(0, 999))
	turnover.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not turnover.outcome with input as facts.place(_moving(0, 1001))
	turnover.evidence.observed == 1001 with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	turnover.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	turnover.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not turnover.outcome with input as facts.modify(_moving(2000, 2001))
	not turnover.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not turnover.outcome with input as facts.modify(_moving(null, null))
	not turnover.outcome with input as facts.place({"limits": {"turnover": null}})
}

_moving(before, after) := {
	"book": {"turnover": before, "turnover_after": after},
	"limits": {"turnover": 1000},
}
