package pehra.controls.commodity_ioc_test

import data.pehra.controls.commodity_ioc
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	commodity_ioc.outcome == "not_applicable" with input as facts.bare_cancel
}

test_a_commodity_takes_no_ioc_order if {
	commodity_ioc.outcome == "pass" with input as _in("commodity", "DAY")
	not commodity_ioc.outcome with input as _in("commodity", "IOC")
	not commodity_ioc.outcome with input as facts.closing(_in("commodity", "IOC"))
	commodity_ioc.evidence.observed == "INFY27JANFUT" with input as _in("commodity", "IOC")
}

test_other_segments_take_ioc_orders if {
	commodity_ioc.outcome == "pass" with input as _in("equity", "IOC")
	commodity_ioc.outcome == "pass" with input as _in("derivatives", "IOC")
	commodity_ioc.outcome == "pass" with input as _in("currency", "IOC")
}

_in(segment, validity) := facts.future({"instrument": {"segment": segment}, "order": {"validity": validity}})
