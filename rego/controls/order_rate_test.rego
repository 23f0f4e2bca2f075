package pehra.controls.order_rate_test

import data.pehra.controls.order_rate
import data.pehra.facts_test as facts

test_the_tenth_request_passes_and_the_eleventh_fails if {
	order_rate.outcome == "pass" with input as facts.place({"rate": {"count": 9}})
	not order_rate.outcome with input as facts.place({"rate": {"count": 10}})
	not order_rate.outcome with input as facts.place({"rate": {"count": 11}})
}

test_cancels_and_exits_count_too if {
	not order_rate.outcome with input as facts.cancel({"rate": {"count": 10}})
	not order_rate.outcome with input as facts.exit({"rate": {"count": 10}})
}

test_a_lower_limit_binds if {
	order_rate.outcome == "pass" with input as facts.place({"rate": {"count": 2}, "limits": {"orders_per_second": 3}})
	not order_rate.outcome with input as facts.place({"rate": {"count": 3}, "limits": {"orders_per_second": 3}})
}

test_a_higher_limit_does_not_lift_the_threshold if {
	not order_rate.outcome with input as facts.place({"rate": {"count": 10}, "limits": {"orders_per_second": 50}})
	generous := facts.place({"rate": {"count": 10}, "limits": {"orders_per_second": 50}})
	order_rate.evidence.limit == 10 with input as generous
}
