package pehra.controls.market_open_test

import data.pehra.controls.market_open
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	market_open.outcome == "not_applicable" with input as facts.bare_cancel
}

test_continuous_trading_takes_any_order if {
	market_open.outcome == "pass" with input as _in("continuous", {"order_type": "SL", "validity": "IOC"})
}

test_a_closed_market_takes_not_even_an_exit if {
	not market_open.outcome with input as _in("closed", {})
	not market_open.outcome with input as _in("closed", {"exit": true})
	market_open.evidence.limit == 9000 with input as _in("closed", {})
	last_day := facts.place({"market": {"phase": "closed", "next_open_ms": null}})
	market_open.evidence.case == "no_opening" with input as last_day
}

test_auctions_take_only_limit_orders_for_the_day if {
	market_open.outcome == "pass" with input as _in("pre_open", {})
	market_open.outcome == "pass" with input as _in("closing_auction", {})
	not market_open.outcome with input as _in("pre_open", {"order_type": "SL"})
	not market_open.outcome with input as _in("closing_auction", {"validity": "IOC"})
	market_open.evidence.case == "auction" with input as _in("pre_open", {"order_type": "SL"})
}

test_after_the_close_only_delivery_at_the_last_price_passes if {
	market_open.outcome == "pass" with input as _in("post_close", {"product": "CNC"})
	not market_open.outcome with input as _in("post_close", {"product": "CNC", "price": 999999})
	not market_open.outcome with input as _in("post_close", {"product": "CNC", "price": 1000001})
	not market_open.outcome with input as _in("post_close", {"product": "CNC", "order_type": "SL"})
	not market_open.outcome with input as _in("post_close", {"product": "MIS"})
	market_open.evidence.case == "post_close" with input as _in("post_close", {})
}

test_a_day_outside_the_calendar_fails if {
	not market_open.outcome with input as facts.exit({"market": {"covered": false}})
	market_open.evidence.case == "no_calendar" with input as facts.place({"market": {"covered": false}})
}

test_an_unknown_phase_fails if {
	not market_open.outcome with input as _in("halted", {})
}

test_an_after_market_order_is_left_to_its_own_control if {
	market_open.outcome == "not_applicable" with input as _in("closed", {"after_market": true})
}

_in(phase, order) := facts.place({"market": {"phase": phase}, "order": order})
