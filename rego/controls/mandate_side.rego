# METADATA
# title: Mandate's sides
# description: >-
#   The key opens positions only on its own sides. Cancels and exits are exempt.
# custom:
#   code: MANDATE_SIDE
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `sides`
#   unit: text
#   needs: [order.side, mandate.sides]
#   message: This key's mandate lets it {observed} only to close a position.
#   remedy: Open positions only with {limit}. To close one, {observed} no more than is held and not already on order.
package pehra.controls.mandate_side

import data.pehra.mandate

outcome := "not_applicable" if {
	mandate.sets_no_limit
} else := "pass" if {
	mandate.permits(input.mandate.sides, input.order.side)
}

evidence := {"observed": input.order.side, "limit": input.mandate.sides}
