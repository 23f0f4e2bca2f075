# METADATA
# title: Segment activated
# description: The client is activated for the instrument's segment. Cancels and exits are exempt.
# custom:
#   code: SEGMENT_NOT_ACTIVATED
#   http_status: 403
#   citation: >-
#     Broker onboarding: derivatives need proof of income
#   confidence: unverified
#   setting: The client's segments
#   unit: text
#   needs: [instrument.segment, client.segments]
#   message: >-
#     The client is not activated for the {observed} segment (activated: {limit}).
#   remedy: Trade in an activated segment, or have the account holder activate this one with the broker.
package pehra.controls.segment_activated

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	is_string(input.instrument.segment)
	is_array(input.client.segments)
	input.instrument.segment in input.client.segments
}

evidence := {"observed": input.instrument.segment, "limit": input.client.segments}
