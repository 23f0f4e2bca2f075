package pehra.controls.sector_test

import data.pehra.controls.sector
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	sector.outcome == "not_applicable" with input as facts.bare_cancel
	sector.outcome == "not_applicable" with input as facts.bare_exit
}

test_as_a_warning_it_speaks_only_above_the_threshold if {
	sector.outcome == "pass" with input as _moving("warn", 0, 9999999)
	sector.outcome == "pass" with input as _moving("warn", 0, 10000000)
	sector.outcome == "warn" with input as _moving("warn", 0, 10000001)
}

test_as_a_limit_it_denies_above_the_threshold if {
	sector.outcome == "pass" with input as _moving("deny", 0, 9999999)
	sector.outcome == "pass" with input as _moving("deny", 0, 10000000)
	not sector.outcome with input as _moving("deny", 0, 10000001)
	sector.evidence.observed == 10000001 with input as _moving("deny", 0, 10000001)
}

test_as_a_limit_it_passes_an_order_that_adds_nothing if {
	sector.outcome == "pass" with input as _moving("deny", 20000000, 19999999)
	sector.outcome == "pass" with input as _moving("deny", 20000000, 20000000)
	not sector.outcome with input as _moving("deny", 20000000, 20000001)
}

test_any_other_action_denies if {
	not sector.outcome with input as _moving("off", 0, 0)
	not sector.outcome with input as _moving(null, 0, 0)
	sector.evidence.case == "action" with input as _moving("off", 0, 0)
}

test_an_unknown_sector_matters_only_to_a_limit if {
	sector.outcome == "pass" with input as object.union(_moving("warn", 0, 0), _no_sector)
	not sector.outcome with input as object.union(_moving("deny", 0, 0), _no_sector)
	sector.evidence.case == "unknown" with input as object.union(_moving("deny", 0, 0), _no_sector)
}

_no_sector := {"risk": {"sector": null}}

_moving(action, before, after) := facts.place({
	"risk": {"sector_value": before, "sector_value_after": after},
	"limits": {"sector_action": action, "sector_bps": 1000},
})
