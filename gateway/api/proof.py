"""Routes for proof."""

from fastapi import APIRouter

router = APIRouter(tags=["proof"])
