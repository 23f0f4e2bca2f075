package pehra.controls.trading_limit_test

import data.pehra.controls.trading_limit
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	trading_limit.outcome == "not_applicable" with input as facts.bare_cancel
	trading_limit.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	trading_limit.outcome == "pass" with input as facts.place(_moving(0, 999))
	trading_limit.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not trading_limit.outcome with input as facts.place(_moving(0, 1001))
	trading_limit.evidence.observed == 1001 with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	trading_limit.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	trading_limit.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not trading_limit.outcome with input as facts.modify(_moving(2000, 2001))
	not trading_limit.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not trading_limit.outcome with input as facts.modify(_moving(null, null))
	not trading_limit.outcome with input as facts.place({"limits": {"trading_value": null}})
}

_moving(before, after) := {
	"book": {"side_value": before, "side_value_after": after},
	"limits": {"trading_value": 1000},
}
