package pehra.controls.mandate_product_test

import data.pehra.controls.mandate_product
import data.pehra.facts_test as facts

test_only_a_listed_product_passes_even_for_an_exit if {
	intraday := facts.mandated({"products": ["MIS"]})

	mandate_product.outcome == "pass" with input as facts.place(intraday)
	not mandate_product.outcome with input as facts.closing(facts.sale(intraday))
	mandate_product.evidence == {"observed": "CNC", "limit": ["MIS"]} with input as facts.sale(intraday)
	mandate_product.outcome == "not_applicable" with input as facts.bare_cancel
}
