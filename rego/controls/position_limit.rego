# METADATA
# title: Position limit
# description: >-
#   A derivative position, with working orders at their worst, stays within the firm's limit in lots. Stock
#   derivatives also stay within 10% of the market-wide position limit (MWPL), index options within Rs 1,500
#   crore net and Rs 10,000 crore gross, and index futures within Rs 500 crore. Cancels, exits and modifies
#   that do not raise the figure are exempt.
# custom:
#   code: POSITION_LIMIT_EXCEEDED
#   http_status: 403
#   citation: >-
#     NSE/INVG/69255 para 11.1, check 11 (position limit); SEBI/HO/MRD/TPD-1/P/CIR/2025/79 para 5.5;
#     NCL/CMPT/73997. The circular allows more during the day for index options, and 15% of open interest if
#     greater for index futures; this rule is stricter
#   confidence: secondary
#   nse_checks: [11]
#   setting: Limit `position_lots`, and the MWPL file
#   unit: count
#   needs: [position.lots_after, limits.position_lots]
#   message: The order would take the position in {order.symbol} to {observed} lots, above the limit of {limit}.
#   remedy: Reduce the order, cancel working orders or close part of the position first.
#   cases:
#     mwpl:
#       message: >-
#         The order would take the position in {instrument.underlying} to the equivalent of {observed} shares,
#         above {limit}, which is 10% of its market-wide limit.
#     no_mwpl:
#       message: No current market-wide position limit is loaded for {instrument.underlying}.
#       remedy: Ask the operator to load the MWPL file. Exits still pass.
#     index_net:
#       unit: money
#       message: >-
#         The order would take the net position in {instrument.underlying} options to {observed}, above the
#         limit of {limit}.
#     index_gross:
#       unit: money
#       message: >-
#         The order would take the gross position in {instrument.underlying} options to {observed}, above the
#         limit of {limit}.
#     index_futures:
#       unit: money
#       message: >-
#         The order would take the position in {instrument.underlying} futures to {observed}, above the limit
#         of {limit}.
package pehra.controls.position_limit

import data.pehra.figure
import data.pehra.request

# Rs 1 crore is 100000000000 in policy's unit of money.
_index_net_max := 150000000000000

_index_gross_max := 1000000000000000

_index_futures_max := 50000000000000

_mwpl_parts := 10

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "not_applicable" if {
	request.is_equity
} else := "pass" if {
	_lots_fit
	_underlying_fits
}

evidence := {"observed": input.position.lots_after, "limit": input.limits.position_lots} if {
	not _lots_fit
} else := {"case": "no_mwpl"} if {
	request.is_stock_derivative
	input.position.mwpl == null
} else := {
	"case": "mwpl",
	"observed": input.position.equivalent_after,
	"limit": input.position.mwpl,
	"limit_divisor": _mwpl_parts,
} if {
	request.is_stock_derivative
} else := {
	"case": "index_futures",
	"observed": input.position.index_futures_value_after,
	"limit": _index_futures_max,
} if {
	input.instrument.kind == "future"
} else := {"case": "index_gross", "observed": input.position.index_gross_value_after, "limit": _index_gross_max} if {
	_net_fits
} else := {"case": "index_net", "observed": input.position.index_net_value_after, "limit": _index_net_max}

_lots_fit if {
	figure.is_within(input.position.lots_after, input.limits.position_lots)
} else if {
	request.is_modify
	figure.is_within(input.position.lots_after, input.position.lots)
}

_underlying_fits if {
	request.is_currency_or_commodity
} else if {
	request.is_stock_derivative
	_stock_fits
} else if {
	request.is_index_derivative
	_index_fits
}

_stock_fits if {
	figure.is_whole(input.position.equivalent_after)
	figure.is_within(input.position.equivalent_after * _mwpl_parts, input.position.mwpl)
} else if {
	request.is_modify
	figure.is_within(input.position.equivalent_after, input.position.equivalent)
}

_index_fits if {
	input.instrument.kind == "future"
	figure.is_within(input.position.index_futures_value_after, _index_futures_max)
} else if {
	request.is_option
	_net_fits
	figure.is_within(input.position.index_gross_value_after, _index_gross_max)
} else if {
	# These values follow the index, not the order's price, so only a larger quantity raises them.
	request.is_modify
	figure.is_within(input.order.quantity, input.target.quantity)
}

_net_fits if {
	is_number(input.position.index_net_value_after)
	figure.is_within(abs(input.position.index_net_value_after), _index_net_max)
}
