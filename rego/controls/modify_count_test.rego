package pehra.controls.modify_count_test

import data.pehra.controls.modify_count
import data.pehra.facts_test as facts

test_only_modifies_are_counted if {
	modify_count.outcome == "not_applicable" with input as facts.bare_cancel
	modify_count.outcome == "not_applicable" with input as facts.place({})
}

test_the_last_permitted_modify_passes_and_the_next_fails if {
	modify_count.outcome == "pass" with input as facts.modify({"target": {"modifies": 24}})
	not modify_count.outcome with input as facts.modify({"target": {"modifies": 25}})
	not modify_count.outcome with input as facts.closing(facts.modify({"target": {"modifies": 26}}))
	modify_count.evidence.limit == 25 with input as facts.modify({"target": {"modifies": 25}})
}
