"""Routes for staff."""

from fastapi import APIRouter

router = APIRouter(tags=["staff"])
