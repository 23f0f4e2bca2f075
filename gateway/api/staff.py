"""Setting up, signing in, and people."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from gateway.api.access import Admin, Anyone, Auditor, ClosedQuery, Open, Parts, Person, StatedReason
from gateway.api.exchange import bearer_token_in
from gateway.clock import from_ms
from gateway.directory.people import Caller, Role
from gateway.staff.enrolment import Factors
from gateway.staff.factors import PASSWORD_LENGTH_MAX, PASSWORD_LENGTH_MIN
from gateway.staff.person import EMAIL_PATTERN, NAME_PATTERN, ROLES, SUBJECT_PATTERN, PersonRole, Status
from gateway.staff.roster import Identity, Invited
from gateway.staff.sign_in import Claim, SignedIn


async def _never_cached(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


router = APIRouter(tags=["people"], dependencies=[Depends(_never_cached)])

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
NameInPath = Annotated[Name, Path()]
Secret = Annotated[str, Field(max_length=PASSWORD_LENGTH_MAX, repr=False)]
NewPassword = Annotated[Secret, Field(min_length=PASSWORD_LENGTH_MIN)]
Roles = Annotated[list[PersonRole], Field(min_length=1, max_length=len(ROLES))]
ClientId = Annotated[str, Field(max_length=32)]
Printable = Annotated[str, Field(pattern=r"^[ -~]*$", max_length=8_192, repr=False)]


class _Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ChosenFactors(_Asked):
    password: NewPassword
    totp_secret: Annotated[
        str,
        Field(
            pattern=r"^([A-Z2-7]{8}){4,16}$", repr=False, description="160 or more random bits, in base32."
        ),
    ]
    code: Annotated[Secret, Field(description="The secret's present code.")]

    def factors(self) -> Factors:
        return Factors(self.password, self.totp_secret, self.code)


class SetUp(ChosenFactors):
    secret: Annotated[Secret, Field(description="From the file `setup.secret` in the data folder.")]
    name: Name
    single_user: StrictBool = False
    risk: Annotated[StrictBool, Field(description="Also take the risk role.")] = False


class InvitationAccepted(ChosenFactors):
    invitation: Secret


class SignInRequest(_Asked):
    name: Secret
    password: Secret
    code: Secret
    device_token: Annotated[Secret, Field(description="From an earlier sign-in.")] = ""


class PasswordChange(_Asked):
    password: Secret
    code: Secret
    new_password: NewPassword


class ProviderStart(_Asked):
    redirect_url: Printable


class ProviderAnswer(_Asked):
    flow: Printable
    code: Printable
    state: Printable


class PersonReset(_Asked):
    reason: StatedReason
    oidc_email: Annotated[str, Field(pattern=f"^{EMAIL_PATTERN}$")] | None = None
    oidc_subject: Annotated[str, Field(pattern=f"^{SUBJECT_PATTERN}$")] | None = None

    def identity(self) -> Identity:
        return Identity(self.oidc_email, self.oidc_subject)


class NewPerson(PersonReset):
    name: Name
    roles: Roles
    client_id: ClientId | None = None


class PersonChange(_Asked):
    reason: StatedReason
    roles: Roles | None = None
    client_id: ClientId | None = None
    disabled: StrictBool | None = None


class Confirmation(_Asked):
    reason: StatedReason


class AdminRecovery(_Asked):
    secret: Secret
    name: Name
    reason: StatedReason


class PeopleQuery(ClosedQuery):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 1_000
    cursor: Name | None = None


class CallerView(BaseModel):
    key_id: str
    name: str | None
    roles: list[Role]
    client_id: str | None

    @classmethod
    def fields_of(cls, caller: Caller) -> dict[str, Any]:
        who = {"key_id": caller.key_id, "name": caller.person or None}
        return {**who, "roles": [caller.role, *caller.also], "client_id": caller.client_id}


class SessionView(CallerView):
    token: str
    expires_at: datetime
    device_token: str | None

    @classmethod
    def of(cls, signed_in: SignedIn) -> "SessionView":
        caller, (token, expires_ms), device_token = signed_in
        return cls(
            **cls.fields_of(caller), token=token, expires_at=from_ms(expires_ms), device_token=device_token
        )


class PersonView(BaseModel):
    name: str
    roles: list[PersonRole]
    client_id: str | None
    status: Status
    sponsors: Annotated[list[str], Field(description="Whom they also count as, until they are confirmed.")]
    oidc_email: str | None
    oidc_subject: str | None


class InvitedView(PersonView):
    invitation: Annotated[
        str | None, Field(description="Shown once. None for someone who uses the provider.")
    ]
    invitation_expires_at: datetime | None

    @classmethod
    def of(cls, invited: Invited) -> "InvitedView":
        expires_at = from_ms(invited.expires_ms) if invited.expires_ms else None
        return cls(**invited.person.shown(), invitation=invited.invitation, invitation_expires_at=expires_at)


class PeoplePage(BaseModel):
    items: list[PersonView]
    next: str | None


@router.post("/v1/setup", status_code=201)
async def set_up(gateway: Parts, visitor: Open, asked: SetUp) -> SessionView:
    """Create the first admin, once, and sign them in."""
    enrolment, how = gateway.staff.enrolment, asked.model_dump(include={"single_user", "risk"})
    return SessionView.of(await enrolment.set_up(asked.secret, asked.name, asked.factors(), *visitor, **how))


@router.post("/v1/enrolments", status_code=201)
async def accept_invitation(gateway: Parts, visitor: Open, asked: InvitationAccepted) -> SessionView:
    return SessionView.of(await gateway.staff.enrolment.accept(asked.invitation, asked.factors(), *visitor))


@router.post("/v1/recoveries", status_code=201)
async def recover_admin(gateway: Parts, visitor: Open, asked: AdminRecovery) -> InvitedView:
    """For `pehra people recover`, which first puts the secret's hash in the data folder."""
    return InvitedView.of(
        await gateway.staff.recovery.recover(asked.secret, asked.name, asked.reason, *visitor)
    )


@router.post("/v1/sessions", status_code=201)
async def sign_in(gateway: Parts, visitor: Open, asked: SignInRequest) -> SessionView:
    return SessionView.of(await gateway.staff.sign_in.open_session(Claim(**asked.model_dump()), *visitor))


@router.post("/v1/oidc/flows", status_code=201)
async def start_at_provider(gateway: Parts, visitor: Open, asked: ProviderStart) -> dict[str, str]:
    """Send the person to `authorization_url`, and keep `flow`."""
    return (await gateway.staff.single_sign_on.start(asked.redirect_url, visitor.address))._asdict()


@router.post("/v1/oidc/sessions", status_code=201)
async def finish_at_provider(gateway: Parts, visitor: Open, asked: ProviderAnswer) -> SessionView:
    return SessionView.of(
        await gateway.staff.single_sign_on.finish(asked.flow, asked.code, asked.state, *visitor)
    )


@router.get("/v1/me")
async def read_caller(origin: Anyone) -> CallerView:
    return CallerView(**CallerView.fields_of(origin.caller))


@router.delete("/v1/me/session")
async def sign_out(request: Request, gateway: Parts, origin: Person) -> dict[str, bool]:
    await gateway.staff.sessions.end(
        bearer_token_in(request.headers["authorization"].encode("latin-1")), origin
    )
    return {"signed_out": True}


@router.put("/v1/me/password")
async def change_password(gateway: Parts, origin: Person, asked: PasswordChange) -> SessionView:
    """Ends all of the person's sessions, and opens a new one."""
    return SessionView.of(await gateway.staff.enrolment.change_password(origin, **asked.model_dump()))


@router.get("/v1/people")
async def list_people(gateway: Parts, _: Auditor, query: Annotated[PeopleQuery, Query()]) -> PeoplePage:
    found = await gateway.staff.roster.page(query.cursor or "", query.limit + 1)
    items = [PersonView(**person.shown()) for person in found[: query.limit]]
    return PeoplePage(items=items, next=items[-1].name if len(found) > len(items) else None)


@router.post("/v1/people", status_code=201)
async def invite_person(gateway: Parts, origin: Admin, asked: NewPerson) -> InvitedView:
    who = asked.name, asked.roles, asked.client_id, asked.identity()
    return InvitedView.of(await gateway.staff.roster.invite(origin, asked.reason, *who))


@router.patch("/v1/people/{name}")
async def change_person(gateway: Parts, origin: Admin, name: NameInPath, asked: PersonChange) -> PersonView:
    """Ends the person's sessions. `roles` and `client_id` are replaced together."""
    return PersonView(**(await gateway.staff.roster.change(origin, name=name, **asked.model_dump())).shown())


@router.post("/v1/people/{name}/reset")
async def reset_person(gateway: Parts, origin: Admin, name: NameInPath, asked: PersonReset) -> InvitedView:
    return InvitedView.of(await gateway.staff.roster.reset(origin, asked.reason, name, asked.identity()))


@router.post("/v1/people/{name}/confirmation")
async def confirm_person(
    gateway: Parts, origin: Auditor, name: NameInPath, asked: Confirmation
) -> PersonView:
    """State that the account is in its own person's hands. Neither they nor their sponsors can."""
    return PersonView(**(await gateway.staff.roster.confirm(origin, asked.reason, name)).shown())
