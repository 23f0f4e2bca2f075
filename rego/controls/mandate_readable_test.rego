package pehra.controls.mandate_readable_test

import data.pehra.controls.mandate_readable
import data.pehra.facts_test as facts

test_an_unreadable_mandate_stops_only_new_risk if {
	unreadable := {"mandate": {"readable": false}}

	not mandate_readable.outcome with input as facts.place(unreadable)
	mandate_readable.evidence == {} with input as facts.place(unreadable)
	mandate_readable.outcome == "not_applicable" with input as facts.exit(unreadable)
	mandate_readable.outcome == "not_applicable" with input as facts.cancel(unreadable)
}

test_a_readable_mandate_or_none_is_no_obstacle if {
	mandate_readable.outcome == "pass" with input as facts.place(facts.mandated({}))
	mandate_readable.outcome == "not_applicable" with input as facts.place({})
}
