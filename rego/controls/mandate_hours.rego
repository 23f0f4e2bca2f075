# METADATA
# title: Mandate's hours
# description: >-
#   The request is made within the key's hours, in IST on the market's clock. Cancels and exits are exempt.
# custom:
#   code: MANDATE_HOURS
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `hours`
#   unit: text
#   needs: [mandate.hours, mandate.minute]
#   message: It is {observed} IST, which is outside this key's hours.
#   remedy: Send it during {limit} IST. Cancels and exits pass at any hour.
package pehra.controls.mandate_hours

import data.pehra.figure
import data.pehra.mandate

outcome := "not_applicable" if {
	mandate.sets_no_limit
} else := "pass" if {
	input.mandate.hours == null
} else := "pass" if {
	some window in input.mandate.hours
	figure.is_within(window.start, input.mandate.minute)
	figure.is_below(input.mandate.minute, window.end)
}

evidence := {"observed": input.mandate.time, "limit": [window.text | some window in input.mandate.hours]}
