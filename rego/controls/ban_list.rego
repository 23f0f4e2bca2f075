# METADATA
# title: F&O ban
# description: >-
#   A stock derivative needs today's ban list and must not be on it. An exit from the client's only position
#   in the underlying, or a staff square-off, passes regardless. Shares, index contracts and cancels are
#   exempt.
# custom:
#   code: FNO_BAN
#   http_status: 403
#   citation: >-
#     SEBI/HO/MRD/TPD-1/P/CIR/2025/79 para 5.3; NCL/CMPT/70085. The circular tests net delta; this rule is
#     stricter, except for a square-off
#   confidence: corroborated
#   setting: The day's ban list
#   unit: text
#   needs: [order.symbol, ban.list_current, ban.listed]
#   message: The underlying of {observed} is in the F&O ban period.
#   remedy: >-
#     Wait until the ban lifts. An exit passes if this contract is the client's only position or working
#     order in the underlying.
#   cases:
#     no_list:
#       message: Today's F&O ban list is not loaded, so no stock derivative can be shown to be clear of it.
#       remedy: Ask the operator to load today's ban list.
package pehra.controls.ban_list

import data.pehra.request

outcome := "not_applicable" if {
	_exempt
} else := "pass" if {
	input.ban.list_current == true
	input.ban.listed == false
} else := "pass" if {
	# Closing one leg of several can raise net delta, which the ban forbids.
	request.is_exit
	input.ban.sole_position == true
} else := "pass" if {
	request.is_exit
	input.order.square_off == true
}

evidence := {"case": "no_list"} if {
	input.ban.list_current == false
} else := {"observed": input.order.symbol} if {
	input.ban.listed == true
}

_exempt if request.is_cancel

_exempt if input.instrument.kind == "equity"

_exempt if input.instrument.index == true
