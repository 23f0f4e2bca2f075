"""A case file's page and proof as one download."""

import io
import json
import zipfile
from typing import Any


def zipped(name: str, case: dict[str, Any]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{name}.html", case["html"])
        archive.writestr(f"{name}.proof.json", json.dumps(case["proof"]))
    return content.getvalue()
