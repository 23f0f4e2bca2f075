package pehra.controls.delivery_sale_test

import data.pehra.controls.delivery_sale
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	delivery_sale.outcome == "not_applicable" with input as facts.bare_cancel
}

test_buys_and_intraday_sales_need_no_holding if {
	delivery_sale.outcome == "not_applicable" with input as facts.place({"order": {"product": "CNC"}})
	delivery_sale.outcome == "not_applicable" with input as facts.place({"order": {"side": "SELL"}})
}

test_a_sale_may_take_the_whole_holding if {
	delivery_sale.outcome == "pass" with input as facts.sale({"delivery": {"selling": 99}})
	delivery_sale.outcome == "pass" with input as facts.sale({"delivery": {"selling": 100}})
	not delivery_sale.outcome with input as facts.sale({"delivery": {"selling": 101}})
	not delivery_sale.outcome with input as facts.closing(facts.sale({"delivery": {"selling": 101}}))
	delivery_sale.evidence.limit == 100 with input as facts.sale({"delivery": {"selling": 101}})
}

test_only_an_exit_passes_without_the_figures if {
	not delivery_sale.outcome with input as facts.sale({"delivery": null})
	delivery_sale.outcome == "pass" with input as facts.closing(facts.sale({"delivery": null}))
}
