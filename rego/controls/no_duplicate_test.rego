package pehra.controls.no_duplicate_test

import data.pehra.controls.no_duplicate
import data.pehra.facts_test as facts

test_only_a_place_can_be_a_duplicate if {
	no_duplicate.outcome == "not_applicable" with input as facts.modify({"book": {"doubtful_twins": 1}})
	no_duplicate.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_doubtful_twin_stops_entries_and_exits if {
	no_duplicate.outcome == "pass" with input as facts.place({})
	not no_duplicate.outcome with input as facts.place({"book": {"doubtful_twins": 1}})
	not no_duplicate.outcome with input as facts.exit({"book": {"doubtful_twins": 1}})
	no_duplicate.evidence.observed == 1 with input as facts.place({"book": {"doubtful_twins": 1}})
}

test_an_intended_duplicate_passes if {
	intended := facts.place({"book": {"doubtful_twins": 1}, "order": {"intended_duplicate": true}})
	no_duplicate.outcome == "pass" with input as intended
}

test_a_square_off_is_not_held_up_by_an_exit_in_doubt if {
	square_off := {"book": {"doubtful_twins": 1}, "order": {"square_off": true}}

	no_duplicate.outcome == "pass" with input as facts.exit(square_off)
	not no_duplicate.outcome with input as facts.place(square_off)
}

test_a_recent_twin_is_named_unless_it_is_intended if {
	repeat := facts.place({"book": {"recent_twin": "a1"}})

	not no_duplicate.outcome with input as repeat
	no_duplicate.evidence == {"case": "recent", "observed": "a1"} with input as repeat
	no_duplicate.outcome == "pass" with input as object.union(repeat, {"order": {"intended_duplicate": true}})
}
