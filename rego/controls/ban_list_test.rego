package pehra.controls.ban_list_test

import data.pehra.controls.ban_list
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	ban_list.outcome == "not_applicable" with input as facts.bare_cancel
}

test_only_stock_derivatives_are_ever_banned if {
	ban_list.outcome == "not_applicable" with input as facts.place({"ban": {"listed": true}})
	ban_list.outcome == "not_applicable" with input as facts.option({"ban": null})
	ban_list.outcome == "not_applicable" with input as facts.future({"ban": null, "instrument": {"segment": "commodity"}})
}

test_a_stock_off_a_current_list_needs_no_deltas if {
	ban_list.outcome == "pass" with input as facts.future({"ban": {"delta_now": null, "delta_after": null}})
}

test_the_regulators_illustration_gives_its_published_answers if {
	long_future := 10000
	long_put := -4000
	ban_list.outcome == "pass" with input as _banned(long_future, long_future + long_put)

	short_call := -5000
	ban_list.outcome == "pass" with input as _banned(long_future, long_future + short_call)
	not ban_list.outcome with input as _banned(long_future, long_future + long_future)
}

test_net_delta_may_stay_as_it_is_but_not_grow if {
	ban_list.outcome == "pass" with input as _banned(100, 99)
	ban_list.outcome == "pass" with input as _banned(100, 100)
	not ban_list.outcome with input as _banned(100, 101)
	ban_list.outcome == "pass" with input as _banned(-100, -99)
	ban_list.outcome == "pass" with input as _banned(-100, -100)
	not ban_list.outcome with input as _banned(-100, -101)
	not ban_list.outcome with input as _banned(0, 1)
	ban_list.evidence.observed == 101 with input as _banned(100, 101)
}

test_net_delta_may_reach_zero_but_not_cross_it if {
	ban_list.outcome == "pass" with input as _banned(100, 1)
	ban_list.outcome == "pass" with input as _banned(100, 0)
	not ban_list.outcome with input as _banned(100, -1)
	ban_list.outcome == "pass" with input as _banned(-100, 0)
	not ban_list.outcome with input as _banned(-100, 1)
}

test_an_old_list_counts_as_a_ban if {
	not ban_list.outcome with input as facts.future({"ban": {"list_current": false}})
	ban_list.evidence.case == "no_list" with input as facts.future({"ban": {"list_current": false}})
	ban_list.outcome == "pass" with input as facts.future({"ban": {"list_current": false, "delta_now": 200000}})
}

test_a_stricter_firm_takes_only_exits if {
	not ban_list.outcome with input as object.union(_banned(100, 50), _exits_only)
	ban_list.evidence.case == "exits_only" with input as object.union(_banned(100, 50), _exits_only)
	ban_list.outcome == "pass" with input as facts.closing(object.union(_banned(100, 50), _exits_only))
}

test_closing_a_leg_that_raises_net_delta_fails if {
	not ban_list.outcome with input as facts.closing(_banned(50, 100))
}

test_without_deltas_only_a_sole_position_or_a_square_off_closes if {
	not ban_list.outcome with input as facts.closing(_banned(null, null))
	ban_list.evidence.case == "no_deltas" with input as _banned(null, null)
	ban_list.outcome == "pass" with input as facts.closing(object.union(_banned(null, null), _sole))
	ban_list.outcome == "pass" with input as facts.closing(object.union(_banned(null, null), _square_off))
	not ban_list.outcome with input as object.union(_banned(null, null), _sole)
	not ban_list.outcome with input as object.union(_banned(null, null), _square_off)
}

_banned(now, after) := facts.future({"ban": {"listed": true, "delta_now": now, "delta_after": after}})

_exits_only := {"limits": {"ban_exits_only": true}}

_sole := {"ban": {"sole_position": true}}

_square_off := {"order": {"square_off": true}}
