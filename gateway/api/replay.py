"""Routes for replay."""

from fastapi import APIRouter

router = APIRouter(tags=["replay"])
