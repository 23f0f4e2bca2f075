"""Routes for approvals."""

from fastapi import APIRouter

router = APIRouter(tags=["approvals"])
