package pehra.controls.shortfall_test

import data.pehra.controls.shortfall
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	shortfall.outcome == "not_applicable" with input as facts.bare_cancel
	shortfall.outcome == "not_applicable" with input as facts.bare_exit
}

test_as_a_warning_it_speaks_only_above_the_threshold if {
	shortfall.outcome == "pass" with input as _moving("warn", 0, 9999999)
	shortfall.outcome == "pass" with input as _moving("warn", 0, 10000000)
	shortfall.outcome == "warn" with input as _moving("warn", 0, 10000001)
}

test_as_a_limit_it_denies_above_the_threshold if {
	shortfall.outcome == "pass" with input as _moving("deny", 0, 9999999)
	shortfall.outcome == "pass" with input as _moving("deny", 0, 10000000)
	not shortfall.outcome with input as _moving("deny", 0, 10000001)
	shortfall.evidence.observed == 10000001 with input as _moving("deny", 0, 10000001)
}

test_as_a_limit_it_passes_an_order_that_adds_nothing if {
	shortfall.outcome == "pass" with input as _moving("deny", 20000000, 19999999)
	shortfall.outcome == "pass" with input as _moving("deny", 20000000, 20000000)
	not shortfall.outcome with input as _moving("deny", 20000000, 20000001)
}

test_any_other_action_denies if {
	not shortfall.outcome with input as _moving("off", 0, 0)
	not shortfall.outcome with input as _moving(null, 0, 0)
	shortfall.evidence.case == "action" with input as _moving("off", 0, 0)
}

test_a_doubtful_or_unknown_figure_matters_only_to_a_limit if {
	shortfall.outcome == "pass" with input as object.union(_moving("warn", 0, 0), _doubt)
	not shortfall.outcome with input as object.union(_moving("deny", 0, 0), _doubt)
	shortfall.outcome == "pass" with input as _moving("warn", null, null)
	not shortfall.outcome with input as _moving("deny", null, null)
	shortfall.evidence.case == "doubtful" with input as object.union(_moving("deny", 0, 0), _doubt)
}

_doubt := {"risk": {"doubts": ["INFY has only 120 days of history"]}}

_moving(action, before, after) := facts.place({
	"risk": {"shortfall": before, "shortfall_after": after},
	"limits": {"shortfall_action": action, "shortfall_bps": 1000},
})
