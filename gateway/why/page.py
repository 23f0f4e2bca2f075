"""The case file's page. It is made in a worker process."""

import base64
import hashlib
import json
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from gateway.why import words
from gateway.why.chain import Record

if TYPE_CHECKING:
    from jinja2 import Template


def render_page(answer: dict[str, Any], proof: dict[str, Any], receipt: Record, records: list[Record]) -> str:
    style = (files("gateway.why") / "templates" / "case.css").read_text(encoding="utf-8")
    sealed = {(each["writer"], each["seq"]) for each in receipt.data["sealed"]}
    listed = [
        {
            **{name: getattr(each, name) for name in ("kind", "writer", "seq")},
            "sha256": hashlib.sha256(each.body).hexdigest(),
            "is_sealed": (each.writer, each.seq) in sealed,
        }
        for each in records
    ]
    return _template().render(
        answer,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        proof=proof,
        records=listed,
        case=receipt.data,
        taken_at=words.moment(receipt.at),
        taken_by=words.who(receipt.data["origin"]),
    )


@cache
def _template() -> "Template":
    # The gateway's own process imports this module only to name its function.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("gateway.why"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["moment"] = lambda at: words.moment(datetime.fromisoformat(at))
    environment.filters["label"] = lambda name: name.replace("_", " ")
    environment.filters["plain_json"] = lambda value: json.dumps(value, ensure_ascii=False)
    environment.policies["json.dumps_kwargs"] = {}
    return environment.get_template("case.html")
