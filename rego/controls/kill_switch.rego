# METADATA
# title: Kill switch
# description: >-
#   No order passes under a kill switch, except exits under `exits_only` and a staff square-off. Cancels
#   always pass.
# custom:
#   code: KILL_SWITCH
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 7 (automated execution); the modes are Pehra's own
#   confidence: design
#   nse_checks: [7]
#   setting: >-
#     `POST /v1/kill-switches`
#   unit: text
#   needs: [kills.freeze, kills.exits_only]
#   message: A kill switch has frozen this order flow (switch {kills.ids}).
#   remedy: Stop sending orders until risk staff lift the switch. Cancels still pass.
#   cases:
#     exits_only:
#       message: A kill switch allows only exits (switch {kills.ids}), and this order is not one.
#       remedy: Send only cancels and orders that reduce a position until risk staff lift the switch.
package pehra.controls.kill_switch

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.kills.freeze == 0
	input.kills.exits_only == 0
} else := "pass" if {
	input.kills.freeze == 0
	figure.is_whole(input.kills.exits_only)
	request.is_exit
} else := "pass" if {
	input.order.square_off == true
	request.is_exit
}

evidence := {"observed": "freeze"} if {
	figure.is_positive(input.kills.freeze)
} else := {"case": "exits_only", "observed": "exits_only"} if {
	figure.is_positive(input.kills.exits_only)
}
