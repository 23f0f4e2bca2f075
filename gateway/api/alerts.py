"""Routes for alerts."""

from fastapi import APIRouter

router = APIRouter(tags=["alerts"])
