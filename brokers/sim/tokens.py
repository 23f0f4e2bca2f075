"""Access tokens, which anyone who knows the broker's secret can work out."""

import hmac


def access_token(secret: str, client: str, epoch: int = 0) -> str:
    """The token of an account whose login has been ended `epoch` times."""
    return hmac.digest(secret.encode(), f"{client}:{epoch}".encode(), "sha256").hex()
