from tests.trading.conftest import desk

__all__ = ["desk"]
