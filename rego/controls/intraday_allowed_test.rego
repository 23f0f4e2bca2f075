package pehra.controls.intraday_allowed_test

import data.pehra.controls.intraday_allowed
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	intraday_allowed.outcome == "not_applicable" with input as facts.bare_cancel
	intraday_allowed.outcome == "not_applicable" with input as facts.bare_exit
}

test_derivatives_and_delivery_orders_need_no_list if {
	intraday_allowed.outcome == "not_applicable" with input as facts.future({})
	intraday_allowed.outcome == "pass" with input as facts.place({"order": {"product": "CNC"}, "surveillance": null})
}

test_a_share_under_any_measure_takes_no_intraday_order if {
	intraday_allowed.outcome == "pass" with input as facts.place({})
	not intraday_allowed.outcome with input as _under({"trade_for_trade": true})
	intraday_allowed.evidence.observed == "INFY" with input as _under({"trade_for_trade": true})
	not intraday_allowed.outcome with input as _under({"asm": true})
	intraday_allowed.evidence.case == "asm" with input as _under({"asm": true})
	not intraday_allowed.outcome with input as _under({"on_list": false})
	intraday_allowed.evidence.case == "unlisted" with input as _under({"on_list": false})
}

test_graded_surveillance_binds_from_stage_one if {
	intraday_allowed.outcome == "pass" with input as _under({"gsm_stage": 0})
	not intraday_allowed.outcome with input as _under({"gsm_stage": 1})
	not intraday_allowed.outcome with input as _under({"gsm_stage": 2})
	intraday_allowed.evidence.case == "gsm" with input as _under({"gsm_stage": 1})
}

test_a_stale_list_proves_nothing if {
	not intraday_allowed.outcome with input as _under({"current": false})
	not intraday_allowed.outcome with input as _under({"asm_current": false})
	intraday_allowed.evidence.case == "stale" with input as _under({"asm_current": false})
}

_under(measures) := facts.place({"surveillance": measures})
