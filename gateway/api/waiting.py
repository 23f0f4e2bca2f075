"""The answer to a change that may have to wait for a second person."""

from typing import Any

from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse

MAY_WAIT: dict[int | str, dict[str, Any]] = {
    202: {"description": "`sign_off` waits for a second person. What is listed in `applied` is in force."}
}


def done_or_waiting(answer: dict[str, Any], done: int = 200) -> JSONResponse:
    return JSONResponse(jsonable_encoder(answer), 202 if "sign_off" in answer else done)
