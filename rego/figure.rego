# METADATA
# title: Checked figures
# description: >-
#   Rego orders values across types, so both `null < 5` and `"a" > 5` hold.
#   A fact goes through one of these functions before it is compared.
package pehra.figure

is_whole(value) if {
	is_number(value)
	value >= 0
	floor(value) == value
}

is_positive(value) if {
	is_whole(value)
	value > 0
}

is_within(value, limit) if {
	is_whole(value)
	is_whole(limit)
	value <= limit
}

is_below(value, limit) if {
	is_within(value, limit)
	value < limit
}

is_multiple(value, step) if {
	is_positive(value)
	is_positive(step)
	value % step == 0
}

# Another machine's clock may run a little ahead, but a time far in the future is as doubtful as an old one.
is_recent(age_ms, limit_ms) if {
	is_number(age_ms)
	is_within(abs(age_ms), limit_ms)
}
