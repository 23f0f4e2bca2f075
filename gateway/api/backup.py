"""Routes for backup."""

from fastapi import APIRouter

router = APIRouter(tags=["backup"])
