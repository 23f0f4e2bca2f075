"""Routes for agent."""

from fastapi import APIRouter

router = APIRouter(tags=["agent"])
