package pehra.controls.market_open_test

import data.pehra.controls.market_open
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	market_open.outcome == "not_applicable" with input as facts.bare_cancel
}

test_the_session_includes_its_opening if {
	not market_open.outcome with input as facts.place({"market": {"now_ms": 999}})
	market_open.outcome == "pass" with input as facts.place({"market": {"now_ms": 1000}})
	market_open.outcome == "pass" with input as facts.place({"market": {"now_ms": 1001}})
	market_open.evidence.case == "early" with input as facts.place({"market": {"now_ms": 999}})
}

test_the_session_excludes_its_close if {
	market_open.outcome == "pass" with input as facts.place({"market": {"now_ms": 1999}})
	not market_open.outcome with input as facts.place({"market": {"now_ms": 2000}})
	not market_open.outcome with input as facts.exit({"market": {"now_ms": 2001}})
	market_open.evidence.limit == 2000 with input as facts.place({"market": {"now_ms": 2001}})
}

test_a_day_without_a_session_fails if {
	not market_open.outcome with input as facts.place({"market": {"opens_ms": 0, "closes_ms": 0}})
	market_open.evidence.case == "holiday" with input as facts.place({"market": {"opens_ms": 0, "closes_ms": 0}})
}

test_a_day_outside_the_calendar_fails if {
	not market_open.outcome with input as facts.place({"market": null})
	market_open.evidence.case == "no_calendar" with input as facts.place({"market": null})
}
