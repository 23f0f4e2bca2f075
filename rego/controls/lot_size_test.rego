package pehra.controls.lot_size_test

import data.pehra.controls.lot_size
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	lot_size.outcome == "not_applicable" with input as facts.bare_cancel
}

test_the_quantity_must_be_whole_lots if {
	not lot_size.outcome with input as facts.place({"order": {"quantity": 129}, "instrument": {"lot": 65}})
	lot_size.outcome == "pass" with input as facts.place({"order": {"quantity": 130}, "instrument": {"lot": 65}})
	not lot_size.outcome with input as facts.exit({"order": {"quantity": 131}, "instrument": {"lot": 65}})
	lot_size.evidence == {"observed": 10, "limit": 65} with input as facts.place({"instrument": {"lot": 65}})
}

test_the_quantity_must_be_positive if {
	lot_size.outcome == "pass" with input as facts.place({"order": {"quantity": 1}})
	not lot_size.outcome with input as facts.place({"order": {"quantity": 0}})
	not lot_size.outcome with input as facts.place({"order": {"quantity": -1}})
}

test_a_contract_of_unknown_size_takes_no_order if {
	not lot_size.outcome with input as facts.future({"instrument": {"lot": null}})
	not lot_size.outcome with input as facts.closing(facts.future({"instrument": {"lot": null}}))
	lot_size.evidence.case == "unknown_size" with input as facts.future({"instrument": {"lot": null}})
}
