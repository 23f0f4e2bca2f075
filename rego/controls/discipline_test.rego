package pehra.controls.discipline_test

import data.pehra.controls.discipline
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	discipline.outcome == "not_applicable" with input as facts.bare_cancel
	discipline.outcome == "not_applicable" with input as facts.bare_exit
}

test_it_binds_only_those_who_opt_in_and_declare if {
	discipline.outcome == "not_applicable" with input as facts.place({"order": {"stop_loss": 1, "target": 1}})
	discipline.outcome == "not_applicable" with input as _plan("BUY", null, null)
}

test_a_stop_and_a_target_come_together if {
	not discipline.outcome with input as _plan("BUY", 990000, null)
	not discipline.outcome with input as _plan("BUY", null, 1100000)
	discipline.evidence.case == "incomplete" with input as _plan("BUY", 990000, null)
}

test_each_must_be_on_its_proper_side if {
	discipline.outcome == "pass" with input as _plan("SELL", 1010000, 900000)
	not discipline.outcome with input as _plan("BUY", 1010000, 900000)
	not discipline.outcome with input as _plan("SELL", 990000, 1100000)
	discipline.evidence.case == "stop_side" with input as _plan("BUY", 1000000, 1100000)
	discipline.evidence.case == "target_side" with input as _plan("BUY", 990000, 1000000)
}

test_the_stop_is_at_least_half_a_percent_away if {
	discipline.outcome == "pass" with input as _plan("BUY", 994999, 1100000)
	discipline.outcome == "pass" with input as _plan("BUY", 995000, 1100000)
	not discipline.outcome with input as _plan("BUY", 995001, 1100000)
	discipline.evidence.case == "stop_distance" with input as _plan("BUY", 995001, 1100000)
}

test_the_stop_is_at_most_twelve_percent_away if {
	discipline.outcome == "pass" with input as _plan("SELL", 1119999, 500000)
	discipline.outcome == "pass" with input as _plan("SELL", 1120000, 500000)
	not discipline.outcome with input as _plan("SELL", 1120001, 500000)
}

test_the_reward_is_at_least_one_and_a_half_times_the_risk if {
	discipline.outcome == "pass" with input as _plan("BUY", 980000, 1030001)
	discipline.outcome == "pass" with input as _plan("BUY", 980000, 1030000)
	not discipline.outcome with input as _plan("BUY", 980000, 1029999)
	discipline.evidence.risk == 20000 with input as _plan("BUY", 980000, 1029999)
}

_plan(side, loss, target) := object.union(_opted_in, {"order": {"side": side, "stop_loss": loss, "target": target}})

_opted_in := facts.place({"limits": {"discipline": true}})
