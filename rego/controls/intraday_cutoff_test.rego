package pehra.controls.intraday_cutoff_test

import data.pehra.controls.intraday_cutoff
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	intraday_cutoff.outcome == "not_applicable" with input as facts.bare_cancel
	intraday_cutoff.outcome == "not_applicable" with input as facts.bare_exit
}

test_intraday_orders_stop_at_the_cutoff if {
	intraday_cutoff.outcome == "pass" with input as facts.place({"market": {"now_ms": 1999}})
	not intraday_cutoff.outcome with input as facts.place({"market": {"now_ms": 2000}})
	not intraday_cutoff.outcome with input as facts.modify({"market": {"now_ms": 2001}})
	intraday_cutoff.evidence.limit == 2000 with input as facts.place({"market": {"now_ms": 2000}})
}

test_an_unknown_cutoff_fails if {
	not intraday_cutoff.outcome with input as facts.place({"market": {"intraday_cutoff_ms": null}})
}

test_other_products_have_no_cutoff if {
	intraday_cutoff.outcome == "pass" with input as facts.place({"market": {"now_ms": 2000}, "order": {"product": "CNC"}})
}

test_there_is_no_cutoff_outside_the_session if {
	queued := facts.place({"market": {"now_ms": 2000}, "order": {"after_market": true}})
	intraday_cutoff.outcome == "not_applicable" with input as queued
	intraday_cutoff.outcome == "not_applicable" with input as facts.place({"market": {"now_ms": 2000, "phase": "closed"}})
}
