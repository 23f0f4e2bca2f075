package pehra.controls.fresh_price_test

import data.pehra.controls.fresh_price
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	fresh_price.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_quote_may_be_as_old_as_the_limit if {
	fresh_price.outcome == "pass" with input as facts.place({"quote": {"age_ms": 4999}})
	fresh_price.outcome == "pass" with input as facts.place({"quote": {"age_ms": 5000}})
	not fresh_price.outcome with input as facts.exit({"quote": {"age_ms": 5001}})
	fresh_price.evidence == {"observed": 5001, "limit": 5000} with input as facts.place({"quote": {"age_ms": 5001}})
}

test_a_feed_that_repeats_an_old_price_fails if {
	fresh_price.outcome == "pass" with input as facts.place({"quote": {"exchange_age_ms": 59999}})
	fresh_price.outcome == "pass" with input as facts.place({"quote": {"exchange_age_ms": 60000}})
	not fresh_price.outcome with input as facts.place({"quote": {"exchange_age_ms": 60001}})
	fresh_price.evidence.case == "exchange" with input as facts.place({"quote": {"exchange_age_ms": 60001}})
}

test_an_exit_needs_a_fresh_quote_but_no_fresh_trade if {
	quiet := facts.exit({"quote": {"exchange_age_ms": 86400000}})
	fresh_price.outcome == "pass" with input as quiet
	not fresh_price.outcome with input as object.union(quiet, {"quote": {"age_ms": 5001}})
	not fresh_price.outcome with input as object.union(quiet, {"quote": {"last": 0}})
}

test_there_must_be_a_price if {
	fresh_price.outcome == "pass" with input as facts.place({"quote": {"last": 1}})
	not fresh_price.outcome with input as facts.place({"quote": {"last": 0}})
	not fresh_price.outcome with input as facts.place({"quote": null})
	fresh_price.evidence.case == "no_price" with input as facts.place({"quote": {"last": 0}})
	fresh_price.evidence.case == "no_price" with input as facts.place({"quote": null})
}

test_an_after_market_order_needs_a_fresh_quote_but_no_fresh_trade if {
	queued := facts.place({"order": {"after_market": true}, "quote": {"exchange_age_ms": null}})
	fresh_price.outcome == "pass" with input as queued
	not fresh_price.outcome with input as object.union(queued, {"quote": {"age_ms": 5001}})
}
