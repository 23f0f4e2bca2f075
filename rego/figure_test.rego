package pehra.figure_test

import data.pehra.figure

test_only_integers_from_zero_up_are_whole if {
	figure.is_whole(0)
	every value in [-1, 0.5, null, "1", true, [], {}] {
		not figure.is_whole(value)
	}
}

test_nothing_is_within_a_limit_of_another_type if {
	figure.is_within(5, 5)
	not figure.is_within(5, "4")
	not figure.is_within(null, 5)
}

test_nothing_is_a_multiple_of_zero if {
	not figure.is_multiple(10, 0)
}

test_a_time_may_be_ahead_by_no_more_than_the_limit if {
	figure.is_recent(-100, 100)
	not figure.is_recent(-101, 100)
}
