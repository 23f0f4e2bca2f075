package pehra.controls.product_allowed_test

import data.pehra.controls.product_allowed
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	product_allowed.outcome == "not_applicable" with input as facts.bare_cancel
	product_allowed.outcome == "not_applicable" with input as facts.bare_exit
}

test_shares_trade_intraday_or_for_delivery if {
	product_allowed.outcome == "pass" with input as facts.place({})
	product_allowed.outcome == "pass" with input as facts.place({"order": {"product": "CNC"}})
	not product_allowed.outcome with input as facts.place({"order": {"product": "NRML"}})
}

test_derivatives_trade_intraday_or_carried_forward if {
	product_allowed.outcome == "pass" with input as facts.future({})
	product_allowed.outcome == "pass" with input as facts.future({"order": {"product": "NRML"}})
	not product_allowed.outcome with input as facts.future({"order": {"product": "CNC"}})
	product_allowed.evidence.limit == ["MIS", "NRML"] with input as facts.future({"order": {"product": "CNC"}})
}

test_no_product_suits_an_unknown_instrument if {
	not product_allowed.outcome with input as facts.place({"instrument": null})
}
