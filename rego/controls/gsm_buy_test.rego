package pehra.controls.gsm_buy_test

import data.pehra.controls.gsm_buy
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	gsm_buy.outcome == "not_applicable" with input as facts.bare_cancel
	gsm_buy.outcome == "not_applicable" with input as facts.bare_exit
}

test_derivatives_and_sales_need_no_list if {
	gsm_buy.outcome == "not_applicable" with input as facts.future({})
	gsm_buy.outcome == "pass" with input as facts.place({"order": {"side": "SELL"}, "surveillance": null})
}

test_buys_stop_at_stage_two if {
	gsm_buy.outcome == "pass" with input as facts.place({})
	gsm_buy.outcome == "pass" with input as facts.place({"surveillance": {"gsm_stage": 1}})
	not gsm_buy.outcome with input as facts.place({"surveillance": {"gsm_stage": 2}})
	not gsm_buy.outcome with input as facts.place({"surveillance": {"gsm_stage": 3}})
	gsm_buy.evidence.observed == 2 with input as facts.place({"surveillance": {"gsm_stage": 2}})
}

test_a_buy_needs_the_security_list_but_not_the_asm_list if {
	not gsm_buy.outcome with input as facts.place({"surveillance": {"current": false}})
	gsm_buy.evidence.case == "stale" with input as facts.place({"surveillance": {"current": false}})
	gsm_buy.outcome == "pass" with input as facts.place({"surveillance": {"asm_current": false}})
}
