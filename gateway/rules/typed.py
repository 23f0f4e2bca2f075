"""Limits and lists of names as people type them, in a shell or a form."""

import re

_WHOLE_NUMBER = re.compile(r"[1-9]\d{0,17}|[1-9]\d?(,\d\d){0,6},\d{3}|[1-9]\d{0,2}(,\d{3}){1,5}", re.ASCII)
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def limit_from(name: str, text: str) -> object:
    """What is not a count, a switch or a list stays text, for `Limits` to judge. Empty text removes a limit."""
    text = text.strip()
    if name == "restricted" and text:
        return names_in(text)
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text.replace(",", ""))
    return _SWITCHES.get(text.lower(), text.lower() or None)


def names_in(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", text)
