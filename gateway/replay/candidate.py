"""What to try in place of the recorded policy and limits."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from gateway.directory.directory import Directory
from gateway.policy.pack import Pack
from gateway.refusals import MALFORMED, Refused
from gateway.replay.override import Override
from gateway.replay.shelf import NoPack, Shelf
from gateway.rules.algos import Name
from gateway.rules.limits import FIRM_ONLY, OUTSIDE_POLICY, Layer, Limits, layered
from gateway.sir.types import Closed

_UPWARDS = ("firm", "group", "client")


class LayerChange(Closed):
    layer: Layer
    subject: Annotated[Name | None, Field(description="The group or client.")] = None
    limits: Annotated[Limits, Field(description="Null removes one from this layer.")]

    @model_validator(mode="after")
    def _fits_its_layer(self) -> Self:
        if (self.layer == "firm") == bool(self.subject):
            raise ValueError("needs a `subject` for a group or client, and none for the firm")
        if not self.limits.model_fields_set:
            raise ValueError("should change at least one limit")
        if self.layer != "firm" and (misplaced := sorted(FIRM_ONLY & self.limits.model_fields_set)):
            raise ValueError(f"can set `{misplaced[0]}` only for the firm")
        return self

    def reaches(self, client_id: str, directory: Directory) -> bool:
        client = directory.clients.get(client_id)
        subjects = {"firm": None, "group": client and client.limit_group, "client": client_id}
        return subjects[self.layer] == self.subject

    def override_for(self, client_id: str, directory: Directory) -> Override | None:
        """As if the change were made today. A limit that a higher layer sets keeps its recorded value."""
        if not self.reaches(client_id, directory):
            return None
        rank, named = _UPWARDS.index(self.layer), self.limits.model_fields_set
        today = dict(directory.layers_of(client_id))
        below, own, above = (
            [today[name] for name in names if name in today]
            for names in (_UPWARDS[:rank], (self.layer,), _UPWARDS[rank + 1 :])
        )
        edited = (own[0] if own else Limits()).model_copy(update={n: getattr(self.limits, n) for n in named})
        after, unshadowed = layered([*below, edited, *above]), layered([*below, edited])
        reached = {name for name in named if all(getattr(layer, name) is None for layer in above)}
        freed = frozenset(directory.limits_of(client_id).restricted or ()) - set(after.restricted or ())
        return Override(
            {name: getattr(after, name) for name in reached - OUTSIDE_POLICY},
            {
                name: (getattr(after, name), getattr(unshadowed, name))
                for name in named - reached - OUTSIDE_POLICY
            },
            frozenset(after.restricted or () if "restricted" in named else ()),
            freed,
            "daily_loss" in named,
        )


class Candidate(Closed):
    controls: Annotated[
        dict[str, str] | None,
        Field(
            description="The firm's Rego files by name, to go with the shipped pack. Empty is that pack alone."
        ),
    ] = None
    current: Annotated[bool, Field(description="The pack that is in force now.")] = False
    revision: Annotated[str | None, Field(pattern=r"^[0-9a-f]{64}$", description="A stored revision.")] = None
    change: Annotated[LayerChange | None, Field(description="Limits to try.")] = None

    @model_validator(mode="after")
    def _names_one_pack(self) -> Self:
        if (self.controls is not None) + self.current + bool(self.revision) > 1:
            raise ValueError("should have only one of `controls`, `current` and `revision`")
        return self

    @property
    def is_empty(self) -> bool:
        return self.controls is None and not (self.current or self.revision or self.change)

    async def pack(self, shelf: Shelf, directory: Directory) -> Pack | None:
        """None leaves each decision under its recorded pack. Refuses a candidate that cannot be tried."""
        if self.change and self.change.subject:
            groups = {client.limit_group for client in directory.clients.values()}
            if self.change.subject not in (groups if self.change.layer == "group" else directory.clients):
                message = f"`change.subject` matches no client, as a {self.change.layer}'s name."
                raise Refused(MALFORMED.because(message, "change.subject"))
        try:
            if self.controls is not None:
                return await shelf.with_controls(self.controls)
            if self.revision:
                return await shelf.stored(self.revision)
        except NoPack as why:
            raise Refused(MALFORMED.because(str(why), "revision" if self.revision else "controls")) from None
        return shelf.in_force() if self.current else None
