# METADATA
# title: Mandate's instruments
# description: >-
#   The order is on one of the key's exchanges, and in one of its symbols or on one of its underlyings. This binds
#   exits too. Cancels are exempt.
# custom:
#   code: MANDATE_INSTRUMENT
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `exchanges`, `symbols`, `underlyings`
#   unit: text
#   needs: [order.exchange, order.symbol, instrument.underlying, mandate.readable]
#   message: This key's mandate does not cover {observed}.
#   remedy: "Trade only the key's symbols ({symbols}) or what is on its underlyings ({underlyings})."
#   cases:
#     exchange:
#       message: This key's mandate does not cover the exchange {observed}.
#       remedy: Set `exchange` to one of {limit}.
package pehra.controls.mandate_instrument

import data.pehra.mandate

outcome := "not_applicable" if {
	mandate.is_silent
} else := "pass" if {
	mandate.permits(input.mandate.exchanges, input.order.exchange)
	_is_named
}

evidence := {
	"observed": input.order.symbol,
	"limit": array.concat(_listed(input.mandate.symbols), _listed(input.mandate.underlyings)),
	"symbols": _listed(input.mandate.symbols),
	"underlyings": _listed(input.mandate.underlyings),
} if {
	mandate.permits(input.mandate.exchanges, input.order.exchange)
} else := {"case": "exchange", "observed": input.order.exchange, "limit": input.mandate.exchanges}

_is_named if {
	input.mandate.symbols == null
	input.mandate.underlyings == null
} else if {
	upper(input.order.symbol) in _listed(input.mandate.symbols)
} else if {
	upper(input.instrument.underlying) in _listed(input.mandate.underlyings)
}

_listed(names) := names if {
	is_array(names)
} else := []
