package pehra.controls.book_agrees_test

import data.pehra.controls.book_agrees
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	book_agrees.outcome == "not_applicable" with input as facts.bare_cancel
	book_agrees.outcome == "not_applicable" with input as facts.bare_exit
}

test_one_mismatch_is_too_many if {
	book_agrees.outcome == "pass" with input as facts.place({})
	not book_agrees.outcome with input as facts.place({"book": {"mismatches": 1}})
	book_agrees.evidence.observed == 1 with input as facts.place({"book": {"mismatches": 1}})
}
