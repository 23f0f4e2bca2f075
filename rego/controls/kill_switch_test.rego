package pehra.controls.kill_switch_test

import data.pehra.controls.kill_switch
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	kill_switch.outcome == "not_applicable" with input as facts.bare_cancel
}

test_an_order_passes_when_no_kill_covers_it if {
	kill_switch.outcome == "pass" with input as facts.place({})
}

test_a_freeze_stops_entries_and_exits if {
	not kill_switch.outcome with input as facts.place({"kills": {"freeze": 1}})
	not kill_switch.outcome with input as facts.exit({"kills": {"freeze": 1, "exits_only": 1}})
	kill_switch.evidence.observed == "freeze" with input as facts.place({"kills": {"freeze": 1}})
}

test_exits_only_lets_only_exits_through if {
	kill_switch.outcome == "pass" with input as facts.exit({"kills": {"exits_only": 1}})
	not kill_switch.outcome with input as facts.place({"kills": {"exits_only": 1}})
	kill_switch.evidence.case == "exits_only" with input as facts.place({"kills": {"exits_only": 1}})
}

test_a_square_off_passes_a_freeze_only_as_an_exit if {
	kill_switch.outcome == "pass" with input as facts.exit({"kills": {"freeze": 1}, "order": {"square_off": true}})
	not kill_switch.outcome with input as facts.place({"kills": {"freeze": 1}, "order": {"square_off": true}})
}

test_unknown_kill_state_fails if {
	not kill_switch.outcome with input as facts.exit({"kills": null})
}
