package pehra.main_test

import data.pehra.facts_test as facts
import data.pehra.main

test_sound_requests_are_allowed if {
	every request in [facts.place({}), facts.modify({}), facts.cancel({}), facts.exit({}), facts.future({})] {
		decision := main.decision with input as request
		decision.allow == true
		decision.failed == {}
		decision.warned == {}
	}
}

test_every_failing_control_is_listed_with_its_evidence if {
	decision := main.decision with input as facts.place({"rate": {"count": 10}, "book": {"mismatches": 2}})

	decision.allow == false
	decision.failed == {"order_rate": {"observed": 10, "limit": 10}, "book_agrees": {"observed": 2, "limit": 0}}
}

test_a_control_without_its_facts_fails_without_evidence if {
	main.decision.failed == {"order_rate": null} with input as facts.place({"limits": {"orders_per_second": null}})
}

test_an_unknown_operation_fails_every_control if {
	count(main.decision.failed) == count(main.required) with input as facts.exit({"op": "SELL_EVERYTHING"})
}

test_an_empty_input_fails_every_control if {
	count(main.decision.failed) == count(main.required) with input as {}
}

test_any_other_outcome_is_a_failure if {
	decision := main.decision with input as facts.place({}) with data.pehra.controls.lot_size.outcome as true

	decision.allow == false
	object.keys(decision.failed) == {"lot_size"}
}

test_a_required_control_that_is_absent_fails if {
	decision := main.decision with input as facts.place({}) with main.required as ["lot_size", "absent"]

	decision.allow == false
	decision.failed == {"absent": null}
}

test_a_warning_allows_and_is_listed_with_its_evidence if {
	decision := main.decision with input as facts.place({"risk": {"vix": 3000}})

	decision.allow == true
	decision.warned == {"vix": {"observed": 3000, "limit": 2500}}
}

test_a_warning_is_not_listed_among_the_failures if {
	decision := main.decision with input as facts.place({"risk": {"vix": 3000}, "rate": {"count": 10}})

	decision.allow == false
	object.keys(decision.failed) == {"order_rate"}
}

test_a_request_that_lacks_only_an_approval_is_held if {
	decision := main.decision with input as facts.place({"limits": {"approval_value": 1}})

	[decision.allow, decision.hold, decision.failed] == [false, true, {}]
	object.keys(decision.held) == {"human_approval"}
}

test_a_failure_outranks_a_hold if {
	decision := main.decision with input as facts.place({"limits": {"approval_value": 1}, "rate": {"count": 10}})

	[decision.allow, decision.hold] == [false, false]
	object.keys(decision.failed) == {"order_rate"}
}

test_no_other_control_can_hold if {
	decision := main.decision with input as facts.place({}) with data.pehra.controls.lot_size.outcome as "hold"

	[decision.allow, decision.hold] == [false, false]
}
