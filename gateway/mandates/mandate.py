"""A key's mandate, as its owner writes it."""

from gateway.sir.types import Closed


class Mandate(Closed):
    """Whatever is left out is not narrowed."""
