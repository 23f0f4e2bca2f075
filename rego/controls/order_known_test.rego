package pehra.controls.order_known_test

import data.pehra.controls.order_known
import data.pehra.facts_test as facts

test_a_place_has_no_target if {
	order_known.outcome == "not_applicable" with input as facts.place({})
}

test_a_change_to_a_known_order_passes if {
	order_known.outcome == "pass" with input as facts.modify({})
	order_known.outcome == "pass" with input as facts.cancel({})
}

test_a_change_to_an_unknown_order_fails if {
	not order_known.outcome with input as facts.modify({"target": null})
	not order_known.outcome with input as facts.cancel({"target": null})
	order_known.evidence == {} with input as facts.cancel({"target": null})
}
