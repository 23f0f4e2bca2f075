"""What the risk desk sets: limits, the algo registry and the firm's own controls, and their sign-offs."""

from fastapi import APIRouter

from gateway.api import algos, firm_controls, limits, sign_offs

router = APIRouter()
for subject in (limits, algos, firm_controls, sign_offs):
    router.include_router(subject.router)
