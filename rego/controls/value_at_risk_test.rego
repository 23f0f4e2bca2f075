package pehra.controls.value_at_risk_test

import data.pehra.controls.value_at_risk
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	value_at_risk.outcome == "not_applicable" with input as facts.bare_cancel
	value_at_risk.outcome == "not_applicable" with input as facts.bare_exit
}

test_as_a_warning_it_speaks_only_above_the_threshold if {
	value_at_risk.outcome == "pass" with input as _moving("warn", 0, 9999999)
	value_at_risk.outcome == "pass" with input as _moving("warn", 0, 10000000)
	value_at_risk.outcome == "warn" with input as _moving("warn", 0, 10000001)
}

test_as_a_limit_it_denies_above_the_threshold if {
	value_at_risk.outcome == "pass" with input as _moving("deny", 0, 9999999)
	value_at_risk.outcome == "pass" with input as _moving("deny", 0, 10000000)
	not value_at_risk.outcome with input as _moving("deny", 0, 10000001)
	value_at_risk.evidence.observed == 10000001 with input as _moving("deny", 0, 10000001)
}

test_as_a_limit_it_passes_an_order_that_adds_nothing if {
	value_at_risk.outcome == "pass" with input as _moving("deny", 20000000, 19999999)
	value_at_risk.outcome == "pass" with input as _moving("deny", 20000000, 20000000)
	not value_at_risk.outcome with input as _moving("deny", 20000000, 20000001)
}

test_any_other_action_denies if {
	not value_at_risk.outcome with input as _moving("off", 0, 0)
	not value_at_risk.outcome with input as _moving(null, 0, 0)
	value_at_risk.evidence.case == "action" with input as _moving("off", 0, 0)
}

test_a_doubtful_or_unknown_figure_warns_or_denies if {
	value_at_risk.outcome == "warn" with input as object.union(_moving("warn", 0, 0), _doubt)
	not value_at_risk.outcome with input as object.union(_moving("deny", 0, 0), _doubt)
	value_at_risk.outcome == "warn" with input as _moving("warn", null, null)
	not value_at_risk.outcome with input as _moving("deny", null, null)
	value_at_risk.evidence.case == "doubtful" with input as object.union(_moving("warn", 0, 0), _doubt)
	value_at_risk.evidence.case == "over_and_doubtful" with input as object.union(_moving("warn", 0, 10000001), _doubt)
}

_doubt := {"risk": {"doubts": ["INFY has only 120 days of history"]}}

_moving(action, before, after) := facts.place({
	"risk": {"var": before, "var_after": after},
	"limits": {"var_action": action, "var_bps": 1000},
})
