package pehra.controls.price_protection_test

import data.pehra.controls.price_protection
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	price_protection.outcome == "not_applicable" with input as facts.bare_cancel
}

test_only_equity_derivatives_are_protected if {
	price_protection.outcome == "not_applicable" with input as facts.place({})
	price_protection.outcome == "not_applicable" with input as facts.future({"instrument": {"segment": "currency"}})
}

test_a_cheap_option_has_20_rupees if {
	price_protection.outcome == "pass" with input as facts.option(_at("BUY", 499999, 300000))
	price_protection.outcome == "pass" with input as facts.option(_at("BUY", 500000, 300000))
	not price_protection.outcome with input as facts.option(_at("BUY", 500001, 300000))
	price_protection.outcome == "pass" with input as facts.option(_at("SELL", 100000, 300000))
	not price_protection.outcome with input as facts.option(_at("SELL", 99999, 300000))
}

test_a_dearer_option_has_40_percent if {
	price_protection.outcome == "pass" with input as facts.option(_at("BUY", 1399999, 1000000))
	price_protection.outcome == "pass" with input as facts.option(_at("BUY", 1400000, 1000000))
	not price_protection.outcome with input as facts.option(_at("BUY", 1400001, 1000000))
	price_protection.outcome == "pass" with input as facts.option(_at("SELL", 600000, 1000000))
	not price_protection.outcome with input as facts.option(_at("SELL", 599999, 1000000))
}

test_a_cheap_index_future_has_200_rupees if {
	price_protection.outcome == "pass" with input as _index_future(_at("BUY", 91999999, 90000000))
	price_protection.outcome == "pass" with input as _index_future(_at("BUY", 92000000, 90000000))
	not price_protection.outcome with input as _index_future(_at("BUY", 92000001, 90000000))
	price_protection.outcome == "pass" with input as _index_future(_at("SELL", 88000000, 90000000))
	not price_protection.outcome with input as _index_future(_at("SELL", 87999999, 90000000))
}

test_a_dearer_index_future_has_2_percent if {
	price_protection.outcome == "pass" with input as _index_future(_at("BUY", 254999999, 250000000))
	price_protection.outcome == "pass" with input as _index_future(_at("BUY", 255000000, 250000000))
	not price_protection.outcome with input as _index_future(_at("BUY", 255000001, 250000000))
	price_protection.outcome == "pass" with input as _index_future(_at("SELL", 245000000, 250000000))
	not price_protection.outcome with input as _index_future(_at("SELL", 244999999, 250000000))
}

test_a_cheap_stock_future_has_one_and_a_half_rupees if {
	price_protection.outcome == "pass" with input as facts.future(_at("BUY", 214999, 200000))
	price_protection.outcome == "pass" with input as facts.future(_at("BUY", 215000, 200000))
	not price_protection.outcome with input as facts.future(_at("BUY", 215001, 200000))
	price_protection.outcome == "pass" with input as facts.future(_at("SELL", 185000, 200000))
	not price_protection.outcome with input as facts.future(_at("SELL", 184999, 200000))
}

test_a_dearer_stock_future_has_3_percent if {
	price_protection.outcome == "pass" with input as facts.future(_at("BUY", 1029999, 1000000))
	price_protection.outcome == "pass" with input as facts.future(_at("BUY", 1030000, 1000000))
	not price_protection.outcome with input as facts.future(_at("BUY", 1030001, 1000000))
	price_protection.outcome == "pass" with input as facts.future(_at("SELL", 970000, 1000000))
	not price_protection.outcome with input as facts.future(_at("SELL", 969999, 1000000))
}

test_a_passive_price_may_be_any_distance_away if {
	price_protection.outcome == "pass" with input as facts.future(_at("BUY", 1, 1000000))
	price_protection.outcome == "pass" with input as facts.future(_at("SELL", 9000000, 1000000))
}

test_a_stop_is_measured_from_its_trigger if {
	price_protection.outcome == "pass" with input as _stop_at(2060000)
	not price_protection.outcome with input as _stop_at(2060001)
	price_protection.evidence.reference == 2000000 with input as _stop_at(2060001)
}

test_an_exit_is_bound_unless_there_is_no_reference if {
	not price_protection.outcome with input as facts.closing(facts.future(_at("SELL", 969999, 1000000)))
	price_protection.outcome == "pass" with input as facts.closing(facts.future({"quote": null}))
	not price_protection.outcome with input as facts.future({"quote": null})
}

_at(side, price, last) := {"order": {"side": side, "price": price}, "quote": {"last": last}}

_index_future(changes) := object.union(facts.future({"instrument": {"index": true}}), changes)

_stop_at(price) := facts.future({"order": {"order_type": "SL", "price": price, "trigger_price": 2000000}})
