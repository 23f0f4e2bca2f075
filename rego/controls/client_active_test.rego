package pehra.controls.client_active_test

import data.pehra.controls.client_active
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	client_active.outcome == "not_applicable" with input as facts.bare_cancel
}

test_an_active_client_passes if {
	client_active.outcome == "pass" with input as facts.place({})
}

test_a_suspended_client_may_only_exit if {
	client_active.outcome == "pass" with input as facts.exit({"client": {"status": "suspended"}})
	not client_active.outcome with input as facts.place({"client": {"status": "suspended"}})
}

test_a_blocked_client_may_not_even_exit if {
	not client_active.outcome with input as facts.exit({"client": {"status": "blocked"}})
	client_active.evidence.observed == "blocked" with input as facts.exit({"client": {"status": "blocked"}})
}
