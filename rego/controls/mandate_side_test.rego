package pehra.controls.mandate_side_test

import data.pehra.controls.mandate_side
import data.pehra.facts_test as facts

test_a_key_that_only_buys_may_sell_to_close if {
	buyer := facts.mandated({"sides": ["BUY"]})

	mandate_side.outcome == "pass" with input as facts.place(buyer)
	not mandate_side.outcome with input as facts.sale(buyer)
	mandate_side.evidence == {"observed": "SELL", "limit": ["BUY"]} with input as facts.sale(buyer)
	mandate_side.outcome == "not_applicable" with input as facts.exit(buyer)
	mandate_side.outcome == "not_applicable" with input as facts.bare_exit
}
