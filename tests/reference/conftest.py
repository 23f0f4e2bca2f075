from tests.rules.conftest import desk

__all__ = ["desk"]
