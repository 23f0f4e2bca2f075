package pehra.controls.market_order_test

import data.pehra.controls.market_order
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	market_order.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_priced_order_needs_no_protection if {
	market_order.outcome == "pass" with input as _asked("LIMIT", null)
	market_order.outcome == "pass" with input as _asked("SL", null)
}

test_protection_must_be_above_zero if {
	market_order.outcome == "pass" with input as _asked("MARKET", 1)
	market_order.outcome == "pass" with input as _asked("SL-M", 1)
	not market_order.outcome with input as _asked("MARKET", 0)
	not market_order.outcome with input as _asked("MARKET", -1)
	not market_order.outcome with input as _asked("SL-M", null)
	market_order.evidence.observed == "MARKET" with input as _asked("MARKET", 0)
}

test_an_exit_needs_protection_too if {
	not market_order.outcome with input as facts.closing(_asked("MARKET", null))
}

test_no_other_type_passes if {
	not market_order.outcome with input as _asked("ICEfacts.bare_exitRG", 100)
}

_asked(kind, bps) := facts.place({"order": {"asked_type": kind, "protection_bps": bps}})
