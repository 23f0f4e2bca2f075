package pehra.controls.price_band_test

import data.pehra.controls.price_band
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	price_band.outcome == "not_applicable" with input as facts.bare_cancel
}

test_the_band_includes_its_upper_edge if {
	price_band.outcome == "pass" with input as facts.place({"order": {"price": 1099999}})
	price_band.outcome == "pass" with input as facts.place({"order": {"price": 1100000}})
	not price_band.outcome with input as facts.place({"order": {"price": 1100001}})
	price_band.evidence.limit == 1100000 with input as facts.place({"order": {"price": 1100001}})
}

test_the_band_includes_its_lower_edge if {
	price_band.outcome == "pass" with input as facts.place({"order": {"price": 900001}})
	price_band.outcome == "pass" with input as facts.place({"order": {"price": 900000}})
	not price_band.outcome with input as facts.place({"order": {"price": 899999}})
	price_band.evidence.limit == 900000 with input as facts.place({"order": {"price": 899999}})
}

test_the_band_binds_modifies_and_exits if {
	not price_band.outcome with input as facts.modify({"order": {"price": 1100001}})
	not price_band.outcome with input as facts.exit({"order": {"price": 899999}})
}

test_only_an_exit_passes_without_a_band if {
	price_band.outcome == "pass" with input as facts.exit({"band": null})
	not price_band.outcome with input as facts.place({"band": null})
	price_band.evidence.case == "no_band" with input as facts.place({"band": null})
}
