package pehra.controls.broker_session_test

import data.pehra.controls.broker_session
import data.pehra.facts_test as facts

test_a_live_login_passes if {
	broker_session.outcome == "pass" with input as facts.place({})
}

test_every_operation_needs_a_login if {
	not broker_session.outcome with input as facts.place({"client": {"broker_session": false}})
	not broker_session.outcome with input as facts.modify({"client": {"broker_session": false}})
	not broker_session.outcome with input as facts.cancel({"client": {"broker_session": false}})
	broker_session.evidence == {} with input as facts.cancel({"client": {"broker_session": false}})
}

test_only_true_counts_as_a_login if {
	not broker_session.outcome with input as facts.place({"client": {"broker_session": "false"}})
}
