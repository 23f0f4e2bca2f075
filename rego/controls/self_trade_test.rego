package pehra.controls.self_trade_test

import data.pehra.controls.self_trade
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	self_trade.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_buy_must_stay_below_the_resting_sell if {
	self_trade.outcome == "pass" with input as facts.place(_resting(1000001))
	not self_trade.outcome with input as facts.place(_resting(1000000))
	not self_trade.outcome with input as facts.modify(_resting(999999))
	self_trade.evidence.limit == 1000000 with input as facts.place(_resting(1000000))
}

test_a_sell_must_stay_above_the_resting_buy_even_as_an_exit if {
	self_trade.outcome == "pass" with input as facts.exit(_resting(999999))
	not self_trade.outcome with input as facts.exit(_resting(1000000))
	not self_trade.outcome with input as facts.exit(_resting(1000001))
}

test_a_stop_is_exempt_until_the_market_reaches_it if {
	buy := object.union(facts.stop("BUY", 1010000, 1000001), _resting(1000000))
	self_trade.outcome == "not_applicable" with input as buy
	not self_trade.outcome with input as object.union(facts.stop("BUY", 1010000, 1000000), _resting(1000000))
	sell := object.union(facts.stop("SELL", 990000, 999999), _resting(1000000))
	self_trade.outcome == "not_applicable" with input as sell
	not self_trade.outcome with input as object.union(facts.stop("SELL", 990000, 1000000), _resting(1000000))
}

test_unread_books_stop_only_new_risk if {
	not self_trade.outcome with input as facts.place({"self_trade": {"checked": false}})
	self_trade.evidence.case == "unchecked" with input as facts.place({"self_trade": {"checked": false}})
	self_trade.outcome == "pass" with input as facts.exit({"self_trade": {"checked": false}})
	self_trade.outcome == "pass" with input as facts.exit({"self_trade": null})
}

_resting(price) := {"self_trade": {"opposite_price": price}}
