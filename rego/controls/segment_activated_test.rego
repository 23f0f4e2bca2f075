package pehra.controls.segment_activated_test

import data.pehra.controls.segment_activated
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	segment_activated.outcome == "not_applicable" with input as facts.bare_cancel
	segment_activated.outcome == "not_applicable" with input as facts.bare_exit
}

test_an_activated_segment_passes if {
	segment_activated.outcome == "pass" with input as facts.place({})
}

test_another_segment_fails if {
	not segment_activated.outcome with input as facts.place({"instrument": {"segment": "currency"}})
	segment_activated.evidence.observed == "currency" with input as facts.place({"instrument": {"segment": "currency"}})
}

test_segments_must_be_a_list if {
	not segment_activated.outcome with input as facts.place({"client": {"segments": {"wanted": "equity"}}})
}
