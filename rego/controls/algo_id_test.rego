package pehra.controls.algo_id_test

import data.pehra.controls.algo_id
import data.pehra.facts_test as facts

test_the_generic_id_and_the_callers_own_pass if {
	algo_id.outcome == "pass" with input as facts.place({})
	algo_id.outcome == "pass" with input as facts.place(facts.registered({}))
	algo_id.outcome == "pass" with input as facts.cancel(facts.registered({}))
}

test_an_unregistered_id_fails_on_every_operation if {
	not algo_id.outcome with input as facts.place({"algo": {"id": "B2"}})
	not algo_id.outcome with input as facts.modify({"algo": {"id": "B2"}, "target": {"algo_id": "B2"}})
	not algo_id.outcome with input as facts.cancel({"algo": {"id": "B2"}})
	algo_id.evidence == {"observed": "B2"} with input as facts.place({"algo": {"id": "B2"}})
}

test_anyone_elses_id_fails if {
	not algo_id.outcome with input as facts.exit(facts.registered({"permitted": false}))
	algo_id.evidence.case == "not_permitted" with input as facts.place(facts.registered({"permitted": false}))
}

test_an_id_outside_its_dates_fails if {
	not algo_id.outcome with input as facts.place(facts.registered({"valid": false}))
	algo_id.evidence.case == "not_valid" with input as facts.place(facts.registered({"valid": false}))
}

test_there_must_be_an_id if {
	not algo_id.outcome with input as facts.place({"algo": {"id": null, "generic_id": null}})
	not algo_id.outcome with input as facts.cancel({"algo": {"id": ""}, "target": {"algo_id": ""}})
	algo_id.evidence.case == "absent" with input as facts.place({"algo": {"id": null}})
}

test_a_cancel_may_use_the_orders_withdrawn_id if {
	algo_id.outcome == "pass" with input as facts.cancel({"algo": {"id": "B2"}, "target": {"algo_id": "B2"}})
}

test_a_modify_keeps_the_orders_id_if_it_has_one if {
	algo_id.outcome == "pass" with input as facts.modify({})
	algo_id.outcome == "pass" with input as object.union(facts.modify(facts.registered({})), {"target": {"algo_id": ""}})
	not algo_id.outcome with input as facts.modify(facts.registered({}))
	algo_id.evidence.case == "changed" with input as facts.modify(facts.registered({}))
}
