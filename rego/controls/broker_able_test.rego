package pehra.controls.broker_able_test

import data.pehra.controls.broker_able
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	broker_able.outcome == "not_applicable" with input as facts.bare_cancel
}

test_what_the_broker_lacks_denies_even_an_exit if {
	broker_able.outcome == "pass" with input as facts.exit({})
	every ability in ["exchange", "product", "validity", "lists"] {
		not broker_able.outcome with input as facts.exit({"broker": {ability: false}})
		not broker_able.outcome with input as facts.place({"broker": {ability: null}})
	}
}

test_an_after_market_order_needs_a_broker_that_takes_them if {
	queued := {"order": {"after_market": true}, "broker": {"may_queue": true}}
	broker_able.outcome == "pass" with input as facts.place(queued)
	not broker_able.outcome with input as object.union(facts.place(queued), {"broker": {"after_market": false}})
	broker_able.outcome == "pass" with input as facts.place({"broker": {"after_market": false}})
}

test_an_ordinary_order_is_not_left_for_the_broker_to_queue if {
	broker_able.evidence.case == "queued" with input as facts.place({"broker": {"may_queue": true}})
	broker_able.outcome == "pass" with input as facts.modify({"broker": {"may_queue": true}})
}

test_a_sale_of_a_holding_is_sent_up_to_the_close if {
	late := {"order": {"product": "CNC", "side": "SELL"}, "broker": {"may_queue": true}}
	broker_able.outcome == "pass" with input as facts.exit(late)
	not broker_able.outcome with input as facts.place(late)
}

test_an_exit_that_could_open_a_position_the_next_day_is_not_left_to_be_queued if {
	every terms in [["MIS", "SELL"], ["NRML", "SELL"], ["NRML", "BUY"], ["CNC", "BUY"]] {
		late := {"order": {"product": terms[0], "side": terms[1]}, "broker": {"may_queue": true}}
		not broker_able.outcome with input as facts.exit(late)
	}
}

test_a_registered_algo_needs_a_field_and_the_generic_id_does_not if {
	no_field := {"broker": {"algo_field": "none"}}
	broker_able.outcome == "pass" with input as facts.place(no_field)
	broker_able.outcome == "pass" with input as facts.place(facts.registered({}))
	not broker_able.outcome with input as facts.place(object.union(facts.registered({"named": true}), no_field))
}

test_a_broker_that_goes_by_name_needs_one if {
	by_name := {"broker": {"algo_field": "name"}}
	broker_able.outcome == "pass" with input as facts.place(object.union(facts.registered({"named": true}), by_name))
	not broker_able.outcome with input as facts.place(object.union(facts.registered({}), by_name))
}

test_modifies_stop_at_the_brokers_own_limit if {
	broker_able.outcome == "pass" with input as facts.modify({"target": {"modifies": 99}})
	broker_able.outcome == "pass" with input as facts.modify({"target": {"modifies": 4}, "broker": {"modifies": 5}})
	not broker_able.outcome with input as facts.modify({"target": {"modifies": 5}, "broker": {"modifies": 5}})
}

test_each_refusal_says_what_is_lacking if {
	broker_able.evidence == {"observed": "NSE"} with input as facts.place({"broker": {"exchange": false}})
	broker_able.evidence.case == "product" with input as facts.place({"broker": {"product": false}})
	broker_able.evidence.case == "validity" with input as facts.place({"broker": {"validity": false}})
	broker_able.evidence.case == "unlisted" with input as facts.place({"broker": {"lists": false}})
	queued := facts.place({"order": {"after_market": true}, "broker": {"after_market": false}})
	broker_able.evidence.case == "after_market" with input as queued
	registered := facts.place(facts.registered({}))
	broker_able.evidence.case == "algo" with input as object.union(registered, {"broker": {"algo_field": "none"}})
	broker_able.evidence.case == "algo_name" with input as object.union(registered, {"broker": {"algo_field": "name"}})
	broker_able.evidence.limit == 5 with input as facts.modify({"target": {"modifies": 5}, "broker": {"modifies": 5}})
}
