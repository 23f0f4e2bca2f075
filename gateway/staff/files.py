"""The files in the data folder through which a gateway and the commands on its host meet."""

import os
import ssl
from pathlib import Path
from tempfile import NamedTemporaryFile

GATEWAY_FILE = "gateway.json"
SETUP_FILE = "setup.secret"
RECOVERY_FILE = "recovery.sha256"
SIGN_IN_FILE = "sign-in.json"


def replace_file(path: Path, text: str, mode: int = 0o600) -> None:
    """A reader sees the old content or the new."""
    with NamedTemporaryFile(
        "w", encoding="utf-8", dir=path.parent, prefix=f".{path.name}.", delete=False
    ) as draft:
        os.fchmod(draft.fileno(), mode)
        draft.write(text)
    Path(draft.name).replace(path)


def trusting_only(certificate: str) -> ssl.SSLContext:
    """For the one in the gateway's file. It is that very certificate, so its names and its issuer do not matter."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=certificate)
    return context
