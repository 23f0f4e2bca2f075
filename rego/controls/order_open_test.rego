package pehra.controls.order_open_test

import data.pehra.controls.order_open
import data.pehra.facts_test as facts

test_a_place_has_no_target if {
	order_open.outcome == "not_applicable" with input as facts.place({})
}

test_a_working_order_can_be_cancelled if {
	order_open.outcome == "pass" with input as facts.cancel({"order": null})
}

test_a_finished_order_cannot_be_changed if {
	not order_open.outcome with input as facts.cancel({"target": {"state": "filled"}})
	not order_open.outcome with input as facts.modify({"target": {"state": "cancelled"}})
	order_open.evidence.observed == "filled" with input as facts.cancel({"target": {"state": "filled"}})
}

test_an_order_that_the_broker_has_not_confirmed_cannot_be_changed if {
	not order_open.outcome with input as facts.cancel({"target": {"state": "unknown"}})
	not order_open.outcome with input as facts.cancel({"target": {"at_broker": false}})
	order_open.evidence.case == "unconfirmed" with input as facts.cancel({"target": {"at_broker": false}})
}

test_the_new_total_must_exceed_the_filled_quantity if {
	order_open.outcome == "pass" with input as facts.modify({"order": {"quantity": 5}, "target": {"filled": 4}})
	not order_open.outcome with input as facts.modify({"order": {"quantity": 5}, "target": {"filled": 5}})
	not order_open.outcome with input as facts.modify({"order": {"quantity": 5}, "target": {"filled": 6}})
	order_open.evidence.case == "filled" with input as facts.modify({"target": {"filled": 10}})
}
