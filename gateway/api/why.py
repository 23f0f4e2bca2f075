"""Routes for why."""

from fastapi import APIRouter

router = APIRouter(tags=["why"])
