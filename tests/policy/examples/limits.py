"""Denials by the firm's limits, the risk measures and the discipline rules."""

from tests.policy.examples.example import Example
from tests.policy.facts import (
    CRORE,
    FUTURE,
    MODIFY,
    OPTION,
    PLACE,
    PLANNED,
)

EXAMPLES = (
    Example(
        "order_quantity",
        PLACE,
        {"order.quantity": 10_001},
        "The quantity 10001 is above the cap of 10000 for one order.",
        10001,
        10000,
    ),
    Example(
        "order_quantity/modify",
        MODIFY,
        {"order.quantity": 10_001},
        "The quantity 10001 is above the cap of 10000 for one order.",
        10001,
        10000,
    ),
    Example(
        "open_value",
        MODIFY,
        {"book.open_value_after": 1_000_001_0000},
        "The order would take the value of open orders to Rs 10,00,001.00, above the limit of Rs "
        "10,00,000.00.",
        "1000001.00",
        "1000000.00",
    ),
    Example(
        "security_value",
        MODIFY,
        {"book.security_after": 1_000_001_0000},
        "The order would take exposure in INFY to Rs 10,00,001.00, above the limit of Rs 10,00,000.00.",
        "1000001.00",
        "1000000.00",
    ),
    Example(
        "trading_limit",
        MODIFY,
        {"book.side_value_after": CRORE + 1_0000},
        "The order would take today's BUY value to Rs 1,00,00,001.00, above the limit of Rs 1,00,00,000.00.",
        "10000001.00",
        "10000000.00",
    ),
    Example(
        "turnover",
        MODIFY,
        {"book.turnover_after": 2 * CRORE + 1_0000},
        "The order would take today's turnover to Rs 2,00,00,001.00, above the limit of Rs 2,00,00,000.00.",
        "20000001.00",
        "20000000.00",
    ),
    Example(
        "firm_exposure",
        MODIFY,
        {"firm.exposure_after": 10 * CRORE + 1_0000},
        "The order would take the firm's exposure to Rs 10,00,00,001.00, above the limit of Rs "
        "10,00,00,000.00.",
        "100000001.00",
        "100000000.00",
    ),
    Example(
        "firm_security",
        MODIFY,
        {"firm.security_after": 5 * CRORE + 1_0000},
        "The order would take the firm's exposure in INFY to Rs 5,00,00,001.00, above the limit of Rs "
        "5,00,00,000.00.",
        "50000001.00",
        "50000000.00",
    ),
    Example(
        "position_limit",
        FUTURE,
        {"position.lots_after": 101},
        "The order would take the position in INFY27JANFUT to 101 lots, above the limit of 100.",
        101,
        100,
    ),
    Example(
        "position_limit/modify",
        FUTURE,
        {"op": "MODIFY_ORDER", "target": MODIFY["target"], "position.equivalent_after": 100_001},
        "The order would take the position in INFY to the equivalent of 100001 shares, above 100000, "
        "which is 10% of its market-wide limit.",
        100001,
        100000,
    ),
    Example(
        "position_limit/mwpl",
        FUTURE,
        {"position.equivalent_after": 100_001},
        "The order would take the position in INFY to the equivalent of 100001 shares, above 100000, "
        "which is 10% of its market-wide limit.",
        100001,
        100000,
    ),
    Example(
        "position_limit/no_mwpl",
        FUTURE,
        {"position.mwpl": None},
        "No current market-wide position limit is loaded for INFY.",
    ),
    Example(
        "position_limit/index_net",
        OPTION,
        {"position.index_net_value_after": 1501 * CRORE},
        "The order would take the net position in NIFTY options to Rs 15,01,00,00,000.00, above the limit"
        " of Rs 15,00,00,00,000.00.",
        "15010000000.00",
        "15000000000.00",
    ),
    Example(
        "position_limit/index_gross",
        OPTION,
        {"position.index_gross_value_after": 10_001 * CRORE},
        "The order would take the gross position in NIFTY options to Rs 1,00,01,00,00,000.00, above the "
        "limit of Rs 1,00,00,00,00,000.00.",
        "100010000000.00",
        "100000000000.00",
    ),
    Example(
        "position_limit/index_futures",
        OPTION,
        {"instrument.kind": "future", "position.index_futures_value_after": 501 * CRORE},
        "The order would take the position in NIFTY futures to Rs 5,01,00,00,000.00, above the limit of "
        "Rs 5,00,00,00,000.00.",
        "5010000000.00",
        "5000000000.00",
    ),
    Example(
        "margin",
        PLACE,
        {"margin.free": 2999_0000},
        "The order needs Rs 3,000.00 of margin, and Rs 2,999.00 is free.",
        "3000.00",
        "2999.00",
    ),
    Example(
        "margin/overdrawn",
        MODIFY,
        {"margin.free": -500_0000},
        "The order needs Rs 3,000.00 of margin, and -Rs 500.00 is free.",
        "3000.00",
        "-500.00",
    ),
    Example(
        "margin/bound",
        PLACE,
        {"margin.free": 2999_0000, "margin.source": "bound"},
        "The order could not be shown to fit: it may need up to Rs 3,000.00 of margin, and Rs 2,999.00 is"
        " free.",
        "3000.00",
        "2999.00",
    ),
    Example(
        "margin/stale",
        PLACE,
        {"margin.funds_age_ms": 10_001},
        "The client's funds were last read from the broker 10001 ms ago; the limit is 10000 ms.",
        10001,
        10000,
    ),
    Example(
        "margin/no_funds",
        PLACE,
        {"margin.free": None, "margin.funds_age_ms": None},
        "The client's funds have not been read from the broker.",
    ),
    Example(
        "margin/no_figure", PLACE, {"margin.required": None}, "The margin that this order needs is not known."
    ),
    Example(
        "value_at_risk",
        PLACE,
        {"limits.var_action": "deny", "risk.var_after": 50_001_0000},
        "With this order the one-day value at risk is Rs 50,001.00, above the threshold of Rs 50,000.00.",
        "50001.00",
        "50000.00",
    ),
    Example(
        "value_at_risk/doubtful",
        PLACE,
        {"limits.var_action": "deny", "risk.doubts": ["INFY has only 120 days of history"]},
        "The value at risk is in doubt: INFY has only 120 days of history.",
    ),
    Example(
        "value_at_risk/over_and_doubtful",
        PLACE,
        {"limits.var_action": "deny", "risk.var_after": 50_001_0000, "risk.doubts": ["TCS has no history"]},
        "With this order the one-day value at risk is Rs 50,001.00, above the threshold of Rs 50,000.00. "
        "The figure is in doubt: TCS has no history.",
        "50001.00",
        "50000.00",
    ),
    Example(
        "value_at_risk/action",
        PLACE,
        {"limits.var_action": "off"},
        "The limit `var_action` is neither warn nor deny.",
    ),
    Example(
        "shortfall",
        PLACE,
        {"limits.shortfall_action": "deny", "risk.shortfall_after": 75_001_0000},
        "With this order the one-day expected shortfall is Rs 75,001.00, above the threshold of Rs "
        "75,000.00.",
        "75001.00",
        "75000.00",
    ),
    Example(
        "shortfall/doubtful",
        PLACE,
        {"limits.shortfall_action": "deny", "risk.doubts": ["TCS has no history"]},
        "The expected shortfall is in doubt: TCS has no history.",
    ),
    Example(
        "shortfall/action",
        PLACE,
        {"limits.shortfall_action": None},
        "The limit `shortfall_action` is neither warn nor deny.",
    ),
    Example(
        "sector",
        PLACE,
        {"limits.sector_action": "deny", "risk.sector_value_after": 400_001_0000},
        "With this order exposure to the Information Technology sector is Rs 4,00,001.00, above the "
        "threshold of Rs 4,00,000.00.",
        "400001.00",
        "400000.00",
    ),
    Example(
        "sector/unknown",
        PLACE,
        {"limits.sector_action": "deny", "risk.sector": None},
        "The sector of INFY is not known.",
    ),
    Example(
        "sector/action",
        PLACE,
        {"limits.sector_action": "WARN"},
        "The limit `sector_action` is neither warn nor deny.",
    ),
    Example(
        "vix",
        PLACE,
        {"limits.vix_action": "deny", "risk.vix": 2501},
        "India VIX is 25.01, above the threshold of 25.00.",
        "25.01",
        "25.00",
    ),
    Example(
        "vix/unknown",
        PLACE,
        {"limits.vix_action": "deny", "risk.vix": None},
        "The level of India VIX is not known.",
    ),
    Example(
        "vix/action", PLACE, {"limits.vix_action": ""}, "The limit `vix_action` is neither warn nor deny."
    ),
    Example(
        "discipline",
        PLANNED,
        {"order.target": 1544_9000},
        "The target Rs 1,544.90 offers less than 1.5 times the Rs 30.00 risked on each unit.",
        "1544.90",
    ),
    Example(
        "discipline/incomplete",
        PLANNED,
        {"order.target": None},
        "The order declares only one of a stop and a target.",
    ),
    Example(
        "discipline/stop_side",
        PLANNED,
        {"order.stop_loss": 1530_0000},
        "The stop Rs 1,530.00 is not on the losing side of the price Rs 1,500.00 for a BUY.",
        "1530.00",
        "1500.00",
    ),
    Example(
        "discipline/target_side",
        PLANNED,
        {"order.target": 1440_0000},
        "The target Rs 1,440.00 is not on the winning side of the price Rs 1,500.00 for a BUY.",
        "1440.00",
        "1500.00",
    ),
    Example(
        "discipline/stop_distance",
        PLANNED,
        {"order.stop_loss": 1495_0000},
        "The stop Rs 1,495.00 is not 0.5% to 12% away from the price Rs 1,500.00.",
        "1495.00",
    ),
)
