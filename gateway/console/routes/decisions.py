"""Pages."""

from gateway.console.forms import pages_under

router = pages_under("/decisions")
