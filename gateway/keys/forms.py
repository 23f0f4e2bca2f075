"""What callers send, to the API or to any other way in."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from gateway.keys.ip import normalised
from gateway.keys.settings import KEY_DAYS_MAX
from gateway.mandates.mandate import Mandate
from gateway.rules.algos import Name
from gateway.sir.types import Closed

OVERLAP_MINUTES_MAX = 60
FAMILY_SIZE_MAX = 20
CHALLENGE = r"^[A-Za-z0-9_-]{43}$"
STATE = r"^[ -~]{1,1024}$"

_REDIRECT = re.compile(
    r"(https://[A-Za-z0-9.-]+|http://(127\.0\.0\.1|localhost))(:[0-9]{1,5})?([/?][\w.~:/?@!$&()*+,;=%-]*)?",
    re.ASCII,
)


def _redirect_uri(text: str) -> str:
    if not _REDIRECT.fullmatch(text):
        raise ValueError("should be an https URL, or an http one on 127.0.0.1 or localhost, with no fragment")
    return text


def _address(text: str) -> str:
    if not (address := normalised(text)):
        raise ValueError("should be one machine's IPv4 or IPv6 address, with no range, port or zone")
    return address


Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000, pattern=r"^[^\x00]*$")
]
Label = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{0,64}$", description="What the key is for.")]
Days = Annotated[int | None, Field(ge=1, le=KEY_DAYS_MAX, description="Until it expires. 90 by default.")]
RedirectUri = Annotated[str, Field(max_length=512), AfterValidator(_redirect_uri)]
RedirectUris = Annotated[list[RedirectUri], Field(max_length=5)]
Address = Annotated[str, Field(max_length=64, examples=["203.0.113.7"]), AfterValidator(_address)]


class Reasoned(Closed):
    reason: Text


class NewKey(Reasoned):
    label: Label = ""
    days: Days = None
    redirect_uris: RedirectUris = Field(default_factory=list)
    mandate: Mandate | None = None


class NewServiceKey(Reasoned):
    role: Literal["viewer", "compliance", "risk", "admin"]
    label: Label = ""
    days: Days = None


class KeyChange(Reasoned):
    """Whatever is left out stays as it is."""

    label: Label | None = None
    redirect_uris: RedirectUris | None = None
    designated: Annotated[bool | None, Field(description="True takes it from the client's other key.")] = None


class Rotation(Reasoned):
    days: Days = None
    overlap_minutes: Annotated[
        int, Field(ge=0, le=OVERLAP_MINUTES_MAX, description="How long the old secret and its login last.")
    ] = 0


class Consent(Closed):
    code_challenge: Annotated[str, Field(pattern=CHALLENGE, description="PKCE's, by the method S256.")]
    redirect_uri: RedirectUri | None = None
    state: Annotated[str | None, Field(pattern=STATE)] = None


class NewAddresses(Reasoned):
    primary: Annotated[Address | None, Field(description="Null leaves the client unable to order.")]
    secondary: Address | None = None
    exception: Annotated[bool, Field(description="Risk's exception to the rule of one change a week.")] = (
        False
    )

    @model_validator(mode="after")
    def _secondary_is_second(self) -> Self:
        if self.secondary and self.primary in (None, self.secondary):
            raise ValueError("should have a secondary address only beside a different primary")
        return self


class NewFamily(Reasoned):
    clients: Annotated[list[Name], Field(min_length=2, max_length=FAMILY_SIZE_MAX)]
    request: Annotated[Text, Field(description="Where the clients' written or confirmed request is kept.")]
