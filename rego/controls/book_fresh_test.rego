package pehra.controls.book_fresh_test

import data.pehra.controls.book_fresh
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	book_fresh.outcome == "not_applicable" with input as facts.bare_cancel
	book_fresh.outcome == "not_applicable" with input as facts.bare_exit
}

test_the_book_may_be_as_old_as_the_limit if {
	book_fresh.outcome == "pass" with input as facts.place({"book": {"age_ms": 9999}})
	book_fresh.outcome == "pass" with input as facts.place({"book": {"age_ms": 10000}})
	not book_fresh.outcome with input as facts.place({"book": {"age_ms": 10001}})
	book_fresh.evidence == {"observed": 10001, "limit": 10000} with input as facts.place({"book": {"age_ms": 10001}})
}

test_a_book_that_was_never_read_fails if {
	not book_fresh.outcome with input as facts.place({"book": {"age_ms": null}})
	book_fresh.evidence.case == "never_read" with input as facts.place({"book": {"age_ms": null}})
}
