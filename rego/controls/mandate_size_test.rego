package pehra.controls.mandate_size_test

import data.pehra.controls.mandate_size
import data.pehra.facts_test as facts

test_an_order_may_be_exactly_at_both_caps if {
	at_caps := facts.place(facts.mandated({"order_value": 10000000, "order_quantity": 10}))

	mandate_size.outcome == "pass" with input as at_caps
	mandate_size.outcome == "pass" with input as facts.place(facts.mandated({}))
}

test_either_cap_denies if {
	dear := facts.place(facts.mandated({"order_value": 9999999}))
	many := facts.place(facts.mandated({"order_quantity": 9}))

	not mandate_size.outcome with input as dear
	mandate_size.evidence == {"observed": 10000000, "limit": 9999999} with input as dear
	not mandate_size.outcome with input as many
	mandate_size.evidence.case == "quantity" with input as many
}

test_exits_and_modifies_that_do_not_grow_are_exempt if {
	tiny := facts.mandated({"order_value": 1, "order_quantity": 1})

	mandate_size.outcome == "not_applicable" with input as facts.exit(tiny)
	mandate_size.outcome == "pass" with input as facts.modify(tiny)
	not mandate_size.outcome with input as facts.modify(object.union(tiny, {"order": {"quantity": 11}}))
}
