package pehra.controls.stop_price_test

import data.pehra.controls.stop_price
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	stop_price.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_limit_order_has_no_trigger if {
	stop_price.outcome == "pass" with input as facts.place({})
	not stop_price.outcome with input as facts.place({"order": {"trigger_price": 1}})
	stop_price.evidence.case == "trigger" with input as facts.place({"order": {"trigger_price": 1}})
}

test_a_buy_stop_is_priced_at_or_above_its_trigger if {
	stop_price.outcome == "pass" with input as facts.stop("BUY", 1001, 1000)
	stop_price.outcome == "pass" with input as facts.stop("BUY", 1000, 1000)
	not stop_price.outcome with input as facts.stop("BUY", 999, 1000)
	stop_price.evidence == {"observed": 999, "limit": 1000} with input as facts.stop("BUY", 999, 1000)
}

test_a_sell_stop_is_priced_at_or_below_its_trigger if {
	stop_price.outcome == "pass" with input as facts.stop("SELL", 999, 1000)
	stop_price.outcome == "pass" with input as facts.stop("SELL", 1000, 1000)
	not stop_price.outcome with input as facts.stop("SELL", 1001, 1000)
}

test_a_stop_needs_a_trigger if {
	not stop_price.outcome with input as facts.stop("BUY", 1000, 0)
}

test_other_order_types_fail if {
	not stop_price.outcome with input as facts.place({"order": {"order_type": "MARKET"}})
	stop_price.evidence.case == "order_type" with input as facts.place({"order": {"order_type": "MARKET"}})
}
