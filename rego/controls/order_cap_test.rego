package pehra.controls.order_cap_test

import data.pehra.controls.order_cap
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	order_cap.outcome == "not_applicable" with input as facts.bare_cancel
	order_cap.outcome == "not_applicable" with input as facts.bare_exit
}

test_an_order_may_be_worth_exactly_the_cap if {
	order_cap.outcome == "pass" with input as facts.place({"order": {"value": 49999999}})
	order_cap.outcome == "pass" with input as facts.place({"order": {"value": 50000000}})
	not order_cap.outcome with input as facts.place({"order": {"value": 50000001}})
	over_cap := facts.place({"order": {"value": 50000001}})
	order_cap.evidence == {"observed": 50000001, "limit": 50000000} with input as over_cap
}

test_a_modify_above_the_cap_passes_unless_it_grows if {
	lowered := facts.modify({"order": {"value": 59999999}, "target": {"value": 60000000}})
	order_cap.outcome == "pass" with input as lowered
	unchanged := facts.modify({"order": {"value": 60000000}, "target": {"value": 60000000}})
	order_cap.outcome == "pass" with input as unchanged
	not order_cap.outcome with input as facts.modify({"order": {"value": 60000001}, "target": {"value": 60000000}})
}

test_an_unknown_value_fails if {
	not order_cap.outcome with input as facts.place({"order": {"value": null}})
}
