# METADATA
# title: Algo ID
# description: >-
#   Every request carries the exchange's generic algo ID, or a registered one that this client may use and
#   that is inside its dates. A modify keeps the order's ID, and a cancel may always use it.
# custom:
#   code: ALGO_ID_NOT_PERMITTED
#   http_status: 403
#   citation: SEBI/HO/MIRSD/MIRSD-PoD/P/CIR/2025/0000013 para 5.II(b); NSE/INVG/67858 G; NSE/INVG/73992 para 8.4
#   confidence: corroborated
#   setting: The algo registry, and `PEHRA_GENERIC_ALGO_IDS` for each exchange's generic ID
#   unit: text
#   needs: [algo.id, target.algo_id]
#   message: Algo ID {observed} is not registered on this exchange.
#   remedy: Leave `algo_id` out to use the exchange's generic ID, or give one that is registered to you.
#   cases:
#     not_permitted:
#       message: Algo ID {observed} is registered, but not for this client.
#     not_valid:
#       message: The registration of algo ID {observed} is not in force today.
#       remedy: Ask compliance staff to check the registration's dates.
#     changed:
#       message: The order was placed under algo ID {limit}, and a modify cannot change that to {observed}.
#       remedy: Send the modify with the order's own algo ID.
#     absent:
#       message: The request has no algo ID, and no generic ID is known for its exchange.
#       remedy: Give an algo ID that is registered to you, or ask the operator to set the exchange's generic ID.
package pehra.controls.algo_id

import data.pehra.request

outcome := "pass" if {
	request.is_place
	_permitted
} else := "pass" if {
	request.is_modify
	_permitted

	# An order placed outside Pehra has no ID to keep.
	input.target.algo_id in {_id, ""}
} else := "pass" if {
	request.is_cancel
	_permitted
} else := "pass" if {
	# An ID that was withdrawn must not strand the orders placed under it.
	request.is_cancel
	_id == input.target.algo_id
}

evidence := {"case": "changed", "observed": _id, "limit": input.target.algo_id} if {
	_permitted
} else := {"case": "absent"} if {
	input.algo.id in {null, ""}
} else := {"case": "not_permitted", "observed": _id} if {
	input.algo.entry.permitted == false
} else := {"case": "not_valid", "observed": _id} if {
	input.algo.entry.valid == false
} else := {"observed": _id}

_id := input.algo.id if {
	is_string(input.algo.id)
	input.algo.id != ""
}

_permitted if _id == input.algo.generic_id

_permitted if {
	is_string(_id)
	request.has_registered_algo
}
