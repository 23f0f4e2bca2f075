"""Checkpoints, the export, and verification of the live journal."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gateway.api.access import Admin, Anyone, Auditor, Parts, Staff, StatedReason
from gateway.api.filters import PeriodQuery
from gateway.proof.status import status_of
from gateway.sir.types import Closed

router = APIRouter(tags=["proof"], prefix="/v1/audit")

_LINES = "application/jsonl"


class Rotation(Closed):
    reason: StatedReason


class PublicKey(BaseModel):
    public_key: Annotated[str, Field(description="Ed25519, as 64 hexadecimal digits.")]
    earlier_keys: list[str]


@router.get("/public-key", summary="The key that signs checkpoints")
async def read_public_key(_: Anyone, gateway: Parts) -> PublicKey:
    key = (await gateway.proof.checkpoints.standing()).key
    return PublicKey(public_key=key.public, earlier_keys=key.line[:-1])


@router.post("/rotate-key", summary="Sign with a new key, which the old one endorses")
async def rotate_signing_key(origin: Admin, asked: Rotation, gateway: Parts) -> PublicKey:
    key = await gateway.proof.checkpoints.rotate(origin, asked.reason)
    return PublicKey(public_key=key.public, earlier_keys=key.line[:-1])


@router.get("/status", summary="The newest checkpoint, its copies, and the last verification")
async def read_proof_status(_: Staff, gateway: Parts) -> dict[str, Any]:
    proof = gateway.proof
    return dict(msgspec.to_builtins(await status_of(proof.checkpoints, proof.verifier, proof.copiers)))


@router.post("/checkpoints", summary="Sign a checkpoint now, unless nothing is new")
async def make_checkpoint(_: Auditor, gateway: Parts) -> dict[str, Any]:
    signed = await gateway.proof.checkpoints.fresh()
    return {"number": signed.said.number, "digest": signed.digest, "line": signed.line.decode()}


@router.post("/verify", summary="Verify the live journal, or a period of it")
async def verify_journal(
    _: Auditor, period: Annotated[PeriodQuery, Query()], gateway: Parts
) -> dict[str, Any]:
    return dict(msgspec.to_builtins(await gateway.proof.verifier.verify(period.since, period.before)))


@router.get(
    "/export",
    summary="The whole journal as JSON Lines, up to a fresh checkpoint",
    response_class=StreamingResponse,
    responses={200: {"content": {_LINES: {}}}},
)
async def export_journal(origin: Auditor, gateway: Parts) -> StreamingResponse:
    return StreamingResponse(await gateway.proof.exporter.export(origin), media_type=_LINES)
