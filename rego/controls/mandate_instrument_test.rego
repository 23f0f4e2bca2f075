package pehra.controls.mandate_instrument_test

import data.pehra.controls.mandate_instrument
import data.pehra.facts_test as facts

test_a_symbol_does_not_cover_its_derivatives_but_an_underlying_does if {
	mandate_instrument.outcome == "pass" with input as facts.place(facts.mandated({"symbols": ["INFY"]}))
	not mandate_instrument.outcome with input as facts.future(facts.mandated({"symbols": ["INFY"]}))
	mandate_instrument.outcome == "pass" with input as facts.future(facts.mandated({"underlyings": ["INFY"]}))
	mandate_instrument.outcome == "pass" with input as facts.place(facts.mandated({}))
}

test_it_binds_exits_and_no_cancel if {
	others := facts.mandated({"symbols": ["TCS"], "underlyings": ["NIFTY"]})

	not mandate_instrument.outcome with input as facts.exit(others)
	mandate_instrument.evidence.limit == ["TCS", "NIFTY"] with input as facts.exit(others)
	mandate_instrument.outcome == "not_applicable" with input as facts.cancel(others)
	mandate_instrument.outcome == "not_applicable" with input as facts.exit({"mandate": {"readable": false}})
}

test_the_exchange_must_be_listed_as_well if {
	elsewhere := facts.place(facts.mandated({"exchanges": ["BSE"], "symbols": ["INFY"]}))

	not mandate_instrument.outcome with input as elsewhere
	mandate_instrument.evidence.case == "exchange" with input as elsewhere
}
