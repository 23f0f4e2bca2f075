package pehra.controls.margin_test

import data.pehra.controls.margin
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	margin.outcome == "not_applicable" with input as facts.bare_cancel
	margin.outcome == "not_applicable" with input as facts.bare_exit
}

test_margin_may_take_all_free_funds if {
	margin.outcome == "pass" with input as _needing(999, 1000, 0)
	margin.outcome == "pass" with input as _needing(1000, 1000, 0)
	not margin.outcome with input as _needing(1001, 1000, 0)
	not margin.outcome with input as _needing(1, -5, 0)
	margin.evidence.observed == 1001 with input as _needing(1001, 1000, 0)
}

test_funds_may_be_as_old_as_the_book if {
	margin.outcome == "pass" with input as _needing(1, 1000, 9999)
	margin.outcome == "pass" with input as _needing(1, 1000, 10000)
	not margin.outcome with input as _needing(1, 1000, 10001)
	margin.evidence.case == "stale" with input as _needing(1, 1000, 10001)
}

test_a_request_that_needs_no_margin_needs_no_funds if {
	margin.outcome == "pass" with input as _needing(0, null, null)
	margin.outcome == "pass" with input as _needing(0, -5, 0)
}

test_unknown_margin_or_funds_fail if {
	not margin.outcome with input as _needing(null, 1000, 0)
	margin.evidence.case == "no_figure" with input as _needing(null, 1000, 0)
	not margin.outcome with input as _needing(1, null, null)
	margin.evidence.case == "no_funds" with input as _needing(1, null, null)
}

test_a_bound_that_does_not_fit_is_not_called_a_shortfall if {
	margin.evidence.case == "bound" with input as facts.place({"margin": {"free": 0, "source": "bound"}})
}

_needing(required, free, age) := facts.place({"margin": {"required": required, "free": free, "funds_age_ms": age}})
