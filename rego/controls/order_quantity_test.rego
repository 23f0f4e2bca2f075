package pehra.controls.order_quantity_test

import data.pehra.controls.order_quantity
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	order_quantity.outcome == "not_applicable" with input as facts.bare_cancel
	order_quantity.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_figure_may_reach_the_limit if {
	order_quantity.outcome == "pass" with input as facts.place(_moving(0, 999))
	order_quantity.outcome == "pass" with input as facts.place(_moving(0, 1000))
	not order_quantity.outcome with input as facts.place(_moving(0, 1001))
	order_quantity.evidence.observed == 1001 with input as facts.place(_moving(0, 1001))
}

test_above_the_limit_only_a_modify_that_adds_nothing_passes if {
	order_quantity.outcome == "pass" with input as facts.modify(_moving(2000, 1999))
	order_quantity.outcome == "pass" with input as facts.modify(_moving(2000, 2000))
	not order_quantity.outcome with input as facts.modify(_moving(2000, 2001))
	not order_quantity.outcome with input as facts.place(_moving(2000, 2000))
}

test_an_unknown_figure_or_an_unset_limit_fails if {
	not order_quantity.outcome with input as facts.modify(_moving(null, null))
	not order_quantity.outcome with input as facts.place({"limits": {"order_quantity": null}})
}

_moving(before, after) := {
	"target": {"quantity": before},
	"order": {"quantity": after},
	"limits": {"order_quantity": 1000},
}
