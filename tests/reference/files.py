"""Invented files in the published layouts, dated around the demo's 4 January 2027."""

_KITE = (
    "instrument_token,exchange_token,tradingsymbol,name,last_price,expiry,strike,tick_size,lot_size,"
    "instrument_type,segment,exchange"
)
_GROWW = (
    "exchange,exchange_token,trading_symbol,groww_symbol,instrument_type,segment,series,underlying_symbol,"
    "expiry_date,strike_price,lot_size,tick_size,freeze_quantity,buy_allowed,sell_allowed"
)
_UDIFF = (
    "TradDt,BizDt,Sgmt,Src,TckrSymb,SctySrs,XpryDt,FinInstrmNm,LwPric,ClsPric,PrvsClsgPric,UndrlygPric,"
    "SttlmPric,OpnIntrst,NewBrdLotQty,Rmks,Rsvd1"
)


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def share(symbol, tick="0.05"):
    return f"{symbol},{symbol},0,,0,{tick},1,EQ,NSE,NSE"


def future(name, month, expiry, lot, exchange="NFO", tick="0.1"):
    return f"{name}{month}FUT,{name},0,{expiry},0,{tick},{lot},FUT,{exchange}-FUT,{exchange}"


def kite_master(*rows):
    return lines(_KITE, *(f"{number},{number},{row}" for number, row in enumerate(rows, 1)))


def groww_master(*futures):
    """Each is an exchange, an underlying, an expiry and the first forbidden quantity."""
    rows = (
        f"{exchange},{number},{name}{number}FUT,X{number},FUT,FNO,,{name},{expiry},-0.01,20,0.1,{forbidden},1,1"
        for number, (exchange, name, expiry, forbidden) in enumerate(futures, 1)
    )
    return lines(_GROWW, *rows)


def ban_list(day, *names):
    title = f"Securities in Ban For Trade Date {day}:{'' if names else ' NIL'}"
    return lines(title, *(f"{number},{name}" for number, name in enumerate(names, 1)))


def freeze_limits(**limits):
    rows = (f"{number},{name},{size}" for number, (name, size) in enumerate(limits.items(), 1))
    return lines("S.No.,SYMBOL,VOL_FRZ_QTY", *rows)


def price_bands(*rows):
    """Each is a symbol, a series, a band and remarks."""
    return lines("Symbol,Series,Band,Remarks", *rows)


def bhavcopy(day, **closes):
    rows = (
        f"{day},{day},CM,NSE,{name},EQ,,{name},1,{close},1,,{close},,1,," for name, close in closes.items()
    )
    return lines(_UDIFF, *rows)


def holidays(segment, *days):
    return lines("date,segment,description", *(f"{day},{segment},Holiday" for day in days))


FILLER = [share(f"FILLER{number}") for number in range(40)]
MASTER = kite_master(
    share("BAJAJ-AUTO", "0.5"),
    share("BAJAJ-AUTO-BE", "1"),
    share("ACME"),
    share("SHAKY"),
    share("WATCHED"),
    share("SMALL-SM"),
    future("NIFTY", "27JAN", "2027-01-25", 65),
    future("NIFTY", "27FEB", "2027-02-23", 65),
    future("NIFTYNXT50", "27JAN", "2027-01-25", 25),
    future("ACME", "27JAN", "2027-01-25", 100),
    future("ACME", "27JAN", "2027-01-28", 100, "BFO"),
    future("SENSEX", "27JAN", "2027-01-28", 20, "BFO"),
    future("CRUDEOIL", "27JAN", "2027-01-19", 1, "MCX", "1"),
    future("USDINR", "27JAN", "2027-01-27", 1, "CDS", "0.0025"),
    *FILLER,
)
BANDS = price_bands(
    *(f"{name},EQ,No Band,-" for name in ("INFY", "M&M", "SAIL", "BAJAJ-AUTO", "WATCHED")),
    "ACME,EQ,5,-",
    "SHAKY,EQ,5,GSM STAGE - II",
)
