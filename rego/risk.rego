# METADATA
# title: Risk thresholds
# description: A threshold is a share, in basis points, of the client's exposure limit.
package pehra.risk

import data.pehra.figure

_bps_in_whole := 10000

is_action(action) if action in {"warn", "deny"}

is_within(value, bps) if _scaled(value) <= _threshold(bps)

is_over(value, bps) if _scaled(value) > _threshold(bps)

# A portfolio that is already over its threshold may stay where it is, or improve.
is_acceptable(before, after, bps) if {
	is_within(after, bps)
} else if {
	is_over(after, bps)
	figure.is_within(after, before)
}

figures(value, bps) := {"observed": value, "limit": _threshold(bps), "limit_divisor": _bps_in_whole}

_scaled(value) := value * _bps_in_whole if figure.is_whole(value)

_threshold(bps) := input.limits.exposure * bps if {
	figure.is_whole(input.limits.exposure)
	figure.is_whole(bps)
}
