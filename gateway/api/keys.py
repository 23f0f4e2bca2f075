"""Routes for keys."""

from fastapi import APIRouter

router = APIRouter(tags=["keys"])
