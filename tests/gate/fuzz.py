"""Strategies for requests that are nearly right, which go deeper than noise does."""

import copy

from hypothesis import strategies as st

_EDGES = [
    0,
    -1,
    1,
    10**7,
    2**63,
    10**40,
    0.5,
    "",
    " ",
    "\0",
    "'",
    "\\",
    "0",
    "0.0",
    "99999999",
    "SL",
    "LIMIT",
]
SCALARS = st.sampled_from([None, True, *_EDGES]) | st.integers() | st.floats() | st.text(max_size=12)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(max_size=5), SCALARS, max_size=2)


@st.composite
def spoiled(draw, body, names=()):
    """The body with one member, at any depth, removed, replaced or added."""
    body = holder = copy.deepcopy(body)
    if inner := [value for value in body.values() if isinstance(value, dict)]:
        holder = draw(st.sampled_from([*inner, body]))
    name = draw(st.sampled_from([*holder, *names, "extra"]))
    if name in holder and draw(st.integers(0, 4)) == 4:
        del holder[name]
    else:
        holder[name] = draw(VALUES)
    return body
