"""NSE's compulsory pre-trade checks. A control claims one with `nse_checks` in its METADATA."""

NSE_CHECKS = {
    1: "Price",
    2: "Quantity",
    3: "Order value",
    4: "Trade price protection",
    5: "Market price protection",
    6: "Cumulative open order value",
    7: "Automated execution",
    8: "Net position against available margin",
    9: "RBI violation",
    10: "Market-wide position limit",
    11: "Position limit",
    12: "Trading limit",
    13: "Exposure limit",
    14: "Turnover limit",
    15: "Security-wise limit",
    16: "Efficient price discovery",
}

NOT_APPLICABLE = {
    9: "it restricts foreign investors, and Pehra takes every client to be resident in India.",
    16: "it concerns commodities, and no numeric test for it is published.",
}
