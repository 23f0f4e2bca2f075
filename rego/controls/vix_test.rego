package pehra.controls.vix_test

import data.pehra.controls.vix
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	vix.outcome == "not_applicable" with input as facts.bare_cancel
	vix.outcome == "not_applicable" with input as facts.bare_exit
}

test_as_a_warning_it_speaks_only_above_the_threshold if {
	vix.outcome == "pass" with input as _at("warn", 2499)
	vix.outcome == "pass" with input as _at("warn", 2500)
	vix.outcome == "warn" with input as _at("warn", 2501)
}

test_as_a_limit_it_denies_above_the_threshold if {
	vix.outcome == "pass" with input as _at("deny", 2499)
	vix.outcome == "pass" with input as _at("deny", 2500)
	not vix.outcome with input as _at("deny", 2501)
	vix.evidence.observed == 2501 with input as _at("deny", 2501)
}

test_an_unknown_level_warns_or_denies if {
	vix.outcome == "warn" with input as _at("warn", null)
	not vix.outcome with input as _at("deny", null)
	not vix.outcome with input as _at("deny", 0)
	vix.evidence.case == "unknown" with input as _at("warn", null)
}

test_any_other_action_denies if {
	not vix.outcome with input as _at("off", 1000)
	vix.evidence.case == "action" with input as _at("off", 1000)
}

_at(action, level) := facts.place({"risk": {"vix": level}, "limits": {"vix_action": action}})
