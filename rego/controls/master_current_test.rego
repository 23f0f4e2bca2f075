package pehra.controls.master_current_test

import data.pehra.controls.master_current
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	master_current.outcome == "not_applicable" with input as facts.bare_cancel
	master_current.outcome == "not_applicable" with input as facts.bare_exit
}

test_new_risk_needs_a_current_master if {
	master_current.outcome == "pass" with input as facts.place({})
	not master_current.outcome with input as facts.place({"instrument": {"listed": false}})
	not master_current.outcome with input as facts.modify({"instrument": {"listed": false}})
	master_current.evidence.observed == "INFY" with input as facts.place({"instrument": {"listed": false}})
}
