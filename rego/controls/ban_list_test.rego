package pehra.controls.ban_list_test

import data.pehra.controls.ban_list
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	ban_list.outcome == "not_applicable" with input as facts.bare_cancel
}

test_shares_and_index_contracts_are_never_banned if {
	ban_list.outcome == "not_applicable" with input as facts.place({"ban": {"listed": true}})
	ban_list.outcome == "not_applicable" with input as facts.future({"ban": null, "instrument": {"index": true}})
}

test_a_listed_underlying_takes_no_new_position if {
	ban_list.outcome == "pass" with input as facts.future({})
	not ban_list.outcome with input as facts.future({"ban": {"listed": true, "sole_position": true}})
	ban_list.evidence.observed == "INFY27JANFUT" with input as facts.future({"ban": {"listed": true}})
}

test_an_old_list_proves_nothing if {
	not ban_list.outcome with input as facts.future({"ban": {"list_current": false}})
	ban_list.evidence.case == "no_list" with input as facts.future({"ban": {"list_current": false}})
}

test_a_sole_position_can_be_closed_whatever_the_list_says if {
	banned := facts.future({"ban": {"listed": true, "sole_position": true}, "order": {"exit": true}})
	ban_list.outcome == "pass" with input as banned
	no_list := facts.future({"ban": {"list_current": false, "sole_position": true}, "order": {"exit": true}})
	ban_list.outcome == "pass" with input as no_list
}

test_one_leg_of_several_is_closed_only_by_a_square_off if {
	not ban_list.outcome with input as facts.future({"ban": {"listed": true}, "order": {"exit": true}})
	square_off := facts.future({"ban": {"listed": true}, "order": {"exit": true, "square_off": true}})
	ban_list.outcome == "pass" with input as square_off
	not ban_list.outcome with input as facts.future({"ban": {"listed": true}, "order": {"square_off": true}})
}
