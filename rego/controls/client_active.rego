# METADATA
# title: Client active
# description: >-
#   An active client may trade, a suspended one may only exit, and one under a legal block may do neither.
#   Cancels always pass.
# custom:
#   code: CLIENT_INACTIVE
#   http_status: 403
#   citation: Broker policy
#   confidence: design
#   setting: The client's status
#   unit: text
#   needs: [client.status]
#   message: The client's account is {observed}.
#   remedy: >-
#     Ask compliance staff about the account. A suspended client may still exit and cancel; a blocked one
#     may only cancel.
package pehra.controls.client_active

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.client.status == "active"
} else := "pass" if {
	input.client.status == "suspended"
	request.is_exit
}

evidence := {"observed": input.client.status, "limit": "active"}
