package pehra.controls.mandate_budget_test

import data.pehra.controls.mandate_budget
import data.pehra.facts_test as facts

test_the_budget_may_be_used_to_the_last_unit if {
	mandate_budget.outcome == "pass" with input as facts.place(facts.mandated({"daily_budget": 10000000}))
	mandate_budget.outcome == "pass" with input as facts.place(facts.mandated({}))

	over := facts.place(facts.mandated({"daily_budget": 9999999}))
	not mandate_budget.outcome with input as over
	mandate_budget.evidence == {"observed": 10000000, "limit": 9999999} with input as over
}

test_exits_and_modifies_that_do_not_grow_are_exempt if {
	mandate_budget.outcome == "not_applicable" with input as facts.bare_exit
	mandate_budget.outcome == "pass" with input as facts.modify(facts.mandated({"daily_budget": 1}))
}

test_another_keys_order_cannot_be_raised if {
	others := facts.mandated({"daily_budget": 1000000000, "own_order": false})
	raised := facts.modify(object.union(others, {"order": {"value": 10000001}}))

	not mandate_budget.outcome with input as raised
	mandate_budget.evidence.case == "other_key" with input as raised
}
