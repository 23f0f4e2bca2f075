package pehra.controls.not_expired_test

import data.pehra.controls.not_expired
import data.pehra.facts_test as facts

test_cancels_need_no_facts if {
	not_expired.outcome == "not_applicable" with input as facts.bare_cancel
}

test_shares_do_not_expire if {
	not_expired.outcome == "not_applicable" with input as facts.place({})
}

test_a_contract_trades_through_its_expiry_day if {
	not_expired.outcome == "pass" with input as _expiring_in(1)
	not_expired.outcome == "pass" with input as _expiring_in(0)
	not not_expired.outcome with input as _expiring_in(-1)
	not not_expired.outcome with input as facts.closing(_expiring_in(-1))
	not_expired.evidence.observed == "INFY27JANFUT" with input as _expiring_in(-1)
}

test_only_an_exit_passes_without_an_expiry_date if {
	not not_expired.outcome with input as _expiring_in(null)
	not_expired.outcome == "pass" with input as facts.closing(_expiring_in(null))
}

_expiring_in(days) := facts.future({"instrument": {"days_to_expiry": days}})
