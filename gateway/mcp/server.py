"""Joins the tools to the official SDK."""

import asyncio
from importlib.metadata import version
from typing import Any

import msgspec
import structlog
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import BaseModel, ValidationError

from audit.record import without_tokens
from gateway.errors import Unavailable
from gateway.mcp.calls import Call
from gateway.mcp.terms import INSTRUCTIONS, SENDING_TOOLS, STEERING_TOOLS
from gateway.mcp.tools import TOOLS
from gateway.pipeline.answers import Answer
from gateway.refusals import INTERNAL_ERROR, NOT_FOUND, Refused, unavailable
from gateway.strict_json import DEEP_DEPTH_MAX, read_json, reasons_for
from gateway.telemetry.traceparent import within_mcp_trace

log = structlog.get_logger()


def build_manager() -> StreamableHTTPSessionManager:
    listing = types.ListToolsResult(
        tools=[
            types.Tool(
                name=name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(read_only_hint=name not in SENDING_TOOLS | STEERING_TOOLS),
            )
            for name, tool in TOOLS.items()
        ]
    )

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return listing

    server = Server(
        "pehra",
        version=version("pehra"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: TOOLS[name].schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=_call_tool,
    )
    return StreamableHTTPSessionManager(server, json_response=True, stateless=True)


async def _call_tool(
    context: ServerRequestContext[Any], asked: types.CallToolRequestParams
) -> types.CallToolResult:
    assert context.request is not None  # noqa: S101 - It is served over HTTP alone.
    scope = context.request.scope
    # The SDK reads a fraction as a float, and a price must keep its own digits.
    params = read_json(scope["body"], depth_max=DEEP_DEPTH_MAX)["params"]
    given = params.get("arguments") or {}
    arguments = {name: value for name, value in given.items() if value is not None}
    call = Call(scope["app"].state.gateway, within_mcp_trace(scope["origin"], params), arguments)
    # An order that is under way must reach its end even if its caller does not wait.
    result = await asyncio.shield(_result_of(asked.name, call))
    text = without_tokens(msgspec.json.encode(result, enc_hook=_plain))
    content = msgspec.json.decode(text)
    return types.CallToolResult(
        content=[types.TextContent(text=text.decode())],
        structured_content=content,
        is_error=content.get("status") in ("denied", "rejected"),
    )


async def _result_of(name: str, call: Call) -> object:
    try:
        if name not in TOOLS:
            raise Refused(
                NOT_FOUND.because(f"There is no such tool. The tools are {', '.join(TOOLS)}.", "name")
            )
        return await TOOLS[name].run(call)
    except ValidationError as error:
        reasons = reasons_for(error.errors(include_url=False, include_input=False))
    except Refused as refusal:
        reasons = list(refusal.reasons)
    except Unavailable as failure:
        reasons = [unavailable(failure)]
    except Exception:
        log.exception("request_failed", trace_id=call.origin.trace_id)
        reasons = [
            INTERNAL_ERROR.because(
                "The request could not be completed. Read your orders before trying again."
            )
        ]
    return Answer("denied", reasons=reasons)


def _plain(view: BaseModel) -> object:
    return view.model_dump(mode="json")
