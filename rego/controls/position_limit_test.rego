package pehra.controls.position_limit_test

import data.pehra.controls.position_limit
import data.pehra.facts_test as facts

test_cancels_and_exits_need_no_facts if {
	position_limit.outcome == "not_applicable" with input as facts.bare_cancel
	position_limit.outcome == "not_applicable" with input as facts.bare_exit
}

test_shares_have_no_position_limit if {
	position_limit.outcome == "not_applicable" with input as facts.place({})
}

test_lots_may_reach_the_firms_limit if {
	position_limit.outcome == "pass" with input as facts.future({"position": {"lots_after": 99}})
	position_limit.outcome == "pass" with input as facts.future({"position": {"lots_after": 100}})
	not position_limit.outcome with input as facts.future({"position": {"lots_after": 101}})
	position_limit.evidence.limit == 100 with input as facts.future({"position": {"lots_after": 101}})
}

test_a_stock_position_may_reach_a_tenth_of_the_market_wide_limit if {
	position_limit.outcome == "pass" with input as _stock(999, 10000)
	position_limit.outcome == "pass" with input as _stock(1000, 10000)
	not position_limit.outcome with input as _stock(1001, 10000)
	position_limit.evidence.case == "mwpl" with input as _stock(1001, 10000)
}

test_a_stock_without_a_market_wide_limit_fails if {
	not position_limit.outcome with input as _stock(1, null)
	position_limit.evidence.case == "no_mwpl" with input as _stock(1, null)
}

test_index_options_may_reach_1500_crore_net_either_way if {
	position_limit.outcome == "pass" with input as _options((1500 * _crore) - 1, 0)
	position_limit.outcome == "pass" with input as _options(1500 * _crore, 0)
	not position_limit.outcome with input as _options((1500 * _crore) + 1, 0)
	not position_limit.outcome with input as _options(-1501 * _crore, 0)
	position_limit.evidence.case == "index_net" with input as _options(1501 * _crore, 0)
}

test_index_options_may_reach_10000_crore_gross if {
	position_limit.outcome == "pass" with input as _options(0, (10000 * _crore) - 1)
	position_limit.outcome == "pass" with input as _options(0, 10000 * _crore)
	not position_limit.outcome with input as _options(0, (10000 * _crore) + 1)
	position_limit.evidence.case == "index_gross" with input as _options(0, 10001 * _crore)
}

test_index_futures_may_reach_500_crore if {
	position_limit.outcome == "pass" with input as _futures((500 * _crore) - 1)
	position_limit.outcome == "pass" with input as _futures(500 * _crore)
	not position_limit.outcome with input as _futures((500 * _crore) + 1)
	position_limit.evidence.case == "index_futures" with input as _futures(501 * _crore)
}

test_commodities_have_only_the_firms_limit if {
	position_limit.outcome == "pass" with input as object.union(_stock(1, null), {"instrument": {"segment": "commodity"}})
}

test_a_modify_above_a_limit_passes_unless_it_adds if {
	commodity := facts.amended(facts.future({"position": {"lots": 200, "lots_after": 200}}))
	position_limit.outcome == "pass" with input as commodity
	not position_limit.outcome with input as facts.amended(facts.future({"position": {"lots": 200, "lots_after": 201}}))
	position_limit.outcome == "pass" with input as facts.amended(_stock(2000, 10000))
	not position_limit.outcome with input as facts.amended(_stock(2001, 10000))
	position_limit.outcome == "pass" with input as facts.amended(_futures(501 * _crore))
	larger := object.union(facts.amended(_futures(501 * _crore)), {"order": {"quantity": 11}})
	not position_limit.outcome with input as larger
}

_crore := 10000000 * 10000

_stock(shares, mwpl) := facts.future({"position": {"equivalent": 2000, "equivalent_after": shares, "mwpl": mwpl}})

_options(netted, gross) := facts.option({"position": {
	"index_net_value_after": netted,
	"index_gross_value_after": gross,
}})

_futures(value) := facts.option({"instrument": {"kind": "future"}, "position": {"index_futures_value_after": value}})
