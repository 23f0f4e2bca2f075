"""Routes for clients."""

from fastapi import APIRouter

router = APIRouter(tags=["clients"])
