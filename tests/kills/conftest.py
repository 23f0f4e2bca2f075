from tests.recovery.conftest import new_trader, rig, trader

__all__ = ["new_trader", "rig", "trader"]
