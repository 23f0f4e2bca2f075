# METADATA
# title: Readable mandate
# description: >-
#   A key whose stored mandate cannot be read takes no new risk. Cancels and exits are exempt.
# custom:
#   code: MANDATE_UNREADABLE
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: The key's [mandate](mandates.md)
#   unit: text
#   needs: [mandate.readable]
#   message: This key's stored mandate cannot be read.
#   remedy: Ask the account's owner to set the mandate again. Cancels and exits still pass.
package pehra.controls.mandate_readable

import data.pehra.request

outcome := "not_applicable" if {
	input.mandate == null
} else := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.mandate.readable == true
}

evidence := {} if input.mandate.readable == false
