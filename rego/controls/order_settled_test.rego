package pehra.controls.order_settled_test

import data.pehra.controls.order_settled
import data.pehra.facts_test as facts

test_only_modifies_wait if {
	order_settled.outcome == "not_applicable" with input as facts.place({})
	order_settled.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_modify_waits_for_the_change_in_flight if {
	order_settled.outcome == "pass" with input as facts.modify({})
	not order_settled.outcome with input as facts.modify({"target": {"changes_in_flight": 1}})
	order_settled.evidence.observed == 1 with input as facts.modify({"target": {"changes_in_flight": 1}})
}

test_unconfirmed_changes_are_bounded if {
	order_settled.outcome == "pass" with input as facts.modify({"target": {"changes_unconfirmed": 24}})
	not order_settled.outcome with input as facts.modify({"target": {"changes_unconfirmed": 25}})
	not order_settled.outcome with input as facts.modify({"target": {"changes_unconfirmed": 26}})
	order_settled.evidence.case == "unconfirmed" with input as facts.modify({"target": {"changes_unconfirmed": 25}})
}
