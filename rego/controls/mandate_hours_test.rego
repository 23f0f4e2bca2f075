package pehra.controls.mandate_hours_test

import data.pehra.controls.mandate_hours
import data.pehra.facts_test as facts

at(minute) := facts.mandated({"minute": minute, "hours": [
	{"start": 570, "end": 600, "text": "09:30-10:00"},
	{"start": 840, "end": 900, "text": "14:00-15:00"},
]})

test_a_window_includes_its_start_and_not_its_end if {
	mandate_hours.evidence.limit == ["09:30-10:00", "14:00-15:00"] with input as facts.place(at(600))
	every minute in [570, 599, 840] {
		mandate_hours.outcome == "pass" with input as facts.place(at(minute))
	}
	every minute in [569, 600, 900, null] {
		not mandate_hours.outcome with input as facts.place(at(minute))
	}
}

test_exits_and_keys_without_hours_pass_at_any_time if {
	mandate_hours.outcome == "not_applicable" with input as facts.exit(at(600))
	mandate_hours.outcome == "pass" with input as facts.place(facts.mandated({}))
}
