# METADATA
# title: F&O ban
# description: >-
#   Unless today's ban list shows a stock to be clear, an order in its derivatives must neither raise the
#   client's net delta nor change its sign. An exit from the only position in the underlying, or a staff
#   square-off, passes regardless, and nothing else does when a delta is missing. Shares, indices, currencies,
#   commodities and cancels are exempt.
# custom:
#   code: FNO_BAN
#   http_status: 403
#   citation: >-
#     NSE/INVG/69255 para 11.1, check 10 (MWPL); SEBI/HO/MRD/TPD-1/P/CIR/2025/79 para 5.3; NCL/CMPT/70085. The
#     circular tests the end of the day, and this rule each order. The bar on a change of sign is unverified
#   confidence: corroborated
#   nse_checks: [10]
#   setting: The day's ban list and deltas, and limit `ban_exits_only`
#   unit: shares
#   needs: [ban.list_current, ban.listed, limits.ban_exits_only]
#   message: >-
#     {instrument.underlying} is in the F&O ban period, and the order would move the net position from the
#     equivalent of {limit} shares to {observed}.
#   remedy: Until the ban lifts, send only orders that move net delta towards zero without crossing it.
#   cases:
#     no_list:
#       message: Today's F&O ban list is not loaded, so no stock derivative can be shown to be clear of it.
#       remedy: Ask the operator to load today's ban list.
#     no_deltas:
#       message: >-
#         {instrument.underlying} is in the F&O ban period, and a delta needed to judge the order is missing
#         or stale.
#       remedy: >-
#         Ask the operator to load today's deltas. An exit from the only position in the underlying still
#         passes.
#     exits_only:
#       message: >-
#         {instrument.underlying} is in the F&O ban period, during which the firm takes only exits.
#       remedy: Close a position instead of hedging it, or wait until the ban lifts.
package pehra.controls.ban_list

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	_exempt
} else := "pass" if {
	input.ban.list_current == true
	input.ban.listed == false
} else := "pass" if {
	input.limits.ban_exits_only == false
	_delta_not_raised
} else := "pass" if {
	request.is_exit
	_exit_allowed
}

evidence := {"case": "no_list"} if {
	input.ban.list_current == false
} else := {"case": "no_deltas"} if {
	input.ban.delta_after == null
} else := {"case": "exits_only"} if {
	input.limits.ban_exits_only == true
	_delta_not_raised
} else := {"observed": input.ban.delta_after, "limit": input.ban.delta_now} if {
	input.ban.listed == true
	not _delta_not_raised
}

_exempt if request.is_cancel

_exempt if request.is_equity

_exempt if input.instrument.index == true

_exempt if request.is_currency_or_commodity

# Closing one leg of several can raise net delta, so being an exit is not enough.
_exit_allowed if _delta_not_raised

_exit_allowed if input.ban.sole_position == true

_exit_allowed if input.order.square_off == true

_delta_not_raised if {
	figure.is_within(input.ban.delta_after, input.ban.delta_now)
} else if {
	is_number(input.ban.delta_now)
	is_number(input.ban.delta_after)
	figure.is_within(0 - input.ban.delta_after, 0 - input.ban.delta_now)
}
