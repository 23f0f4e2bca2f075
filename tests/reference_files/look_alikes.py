"""Invented files in the published layouts."""

import io
import json
import zipfile

from gateway.reference.files import read_file

BAN_LIST = """\
Securities in Ban For Trade Date 05-FEB-2027:
1,ACME
2,B&B
3,ZED-AUTO
"""

LOT_SIZES = """\
UNDERLYING                          ,SYMBOL    ,FEB-27     ,MAR-27     ,JUN-28     ,JUN-31
BROAD 40                            ,BROAD     ,45         ,50         ,50         ,50
Derivatives on Individual Securities,Symbol    ,FEB-27     ,MAR-27     ,           ,
ACME LIMITED                        ,ACME      ,1250       ,           ,           ,
"""

FREEZE_LIMITS = """\
S.No.,SYMBOL    ,VOL_FRZ_QTY
1    ,BROAD     ,1500
2    ,ACME      ,125000
"""

PRICE_BANDS = """\
Symbol,Series,Security Name,Band,Remarks
ACME,EQ,ACME LIMITED,No Band,"-"
ACME,W1,ACME LIMITED,20,"-\t"
SHAKY,BE,SHAKY LIMITED,5,"GSM STAGE - 0"
WORSE,BZ,"WORSE, AND SONS",2,"GSM STAGE - II"
"""

SECURITIES = """\
SYMBOL,NAME OF COMPANY, SERIES, DATE OF LISTING, PAID UP VALUE, MARKET LOT, ISIN NUMBER, FACE VALUE
ACME,Acme Limited,EQ,06-OCT-2001,5,1,INE000A01011,5
SMALL,Small Limited,SM,19-MAY-2020,10,1200,INE000B01012,10
"""

SECTORS = """\
Company Name,Industry,Symbol,Series,ISIN Code
Acme Ltd.,Capital Goods,ACME,EQ,INE000A01011
B and B Ltd.,Consumer Services,B&B,EQ,INE000C01013
"""

_UDIFF = (
    "TradDt,BizDt,Sgmt,Src,TckrSymb,SctySrs,XpryDt,FinInstrmNm,LwPric,ClsPric,PrvsClsgPric,UndrlygPric,"
    "SttlmPric,OpnIntrst,NewBrdLotQty,Rmks,Rsvd1\n"
)
CASH_BHAVCOPY = f"""{_UDIFF}\
2027-02-15,2027-02-15,CM,NSE,ACME,EQ,,ACME LIMITED,1190.00,1201.35,1188.00,,1201.35,,1,,
2027-02-15,2027-02-15,CM,NSE,SHAKY,BE,,SHAKY LIMITED,4.00,4.07,4.10,,4.07,,1,,
"""
DERIVATIVES_BHAVCOPY = f"""{_UDIFF}\
2027-02-23,2027-02-23,FO,NSE,BROAD,,2027-02-23,BROAD27FEB9000CE,8.00,12.50,30.00,9011.25,9011.25,450000,45,,
"""

DAILY_HISTORY = """\
Date,Adj Close,Close,High,Low,Open,Volume
2027-02-12,990.123456789,1000.0,1010.0,995.0,998.0,1500000
2027-02-15,995.5,1005.5,1011.0,999.0,1001.0,0
"""

INTRADAY_HISTORY = """\
Price,Close,High,Low,Open,Volume
Ticker,B&B.NS,B&B.NS,B&B.NS,B&B.NS,B&B.NS
Datetime,,,,,
2027-02-15 03:50:00+00:00,101.5,102.0,101.0,101.0,20
2027-02-15 03:45:00+00:00,101.0,101.0,100.0,100.0,10
2027-02-15 18:45:00+00:00,102.0,102.0,101.0,101.0,30
"""

HOLIDAYS = """\
date,segment,description,session
2027-01-26,equity,Republic Day,
2027-03-22,commodity,Holi,morning
2027-01-01,commodity,New Year,evening
"""

DELTAS = """\
date,exchange,symbol,delta
2027-02-15,NFO,ACME27FEB1200CE,0.5312
2027-02-15,NFO,ACME27FEB1200PE,-0.4688
"""

MWPL = "symbol,mwpl\nACME,12345678\nB&B,900000\n"
ASM_LIST = "symbol,measure,stage\nACME,ASM,2\nSHAKY,ESM,I\n"
CONTRACT_SIZES = "exchange,underlying,units,freeze\nMCX,OIL,100,10000\nCDS,USDINR,1000,\n"

KITE = """\
instrument_token,exchange_token,tradingsymbol,name,last_price,expiry,strike,tick_size,lot_size,instrument_type,segment,exchange
1001,1,BROAD 40,BROAD 40,0,,0,0,0,EQ,INDICES,NSE
1002,2,ZED-AUTO,ZED AUTO,0,,0,0.5,1,EQ,NSE,NSE
1003,3,ZED-AUTO-T0,ZED AUTO,0,,0,0.5,1,EQ,NSE,NSE
1004,4,B&B27FEB1200CE,"B&B",0,2027-02-23,1200,0.05,350,CE,NFO-OPT,NFO
1005,5,9TO527FEB62.5PE,,0,2027-02-23,62.5,0.01,8000,PE,NFO-OPT,NFO
1006,6,OIL27FEBFUT,OIL,0,2027-02-19,0,1,1,FUT,MCX-FUT,MCX
1007,7,USDINR27FEBFUT,USDINR,0,2027-02-24,0,0.0025,1,FUT,CDS-FUT,CDS
1008,8,011NSETEST,,0,,0,0.05,1,EQ,NSE,NSE
1009,9,OIL27FEBFUT,OIL,0,2027-02-19,0,1,1,FUT,NCO-FUT,NCO
"""

GROWW = """\
exchange,exchange_token,trading_symbol,groww_symbol,instrument_type,segment,series,underlying_symbol,expiry_date,strike_price,lot_size,tick_size,freeze_quantity,buy_allowed,sell_allowed
NSE,501,ACME27FEB1200PE,NSE-ACME-23Feb27-1200-PE,PE,FNO,,ACME,2027-02-23,1200,250,0.05,10001,1,1
BSE,502,ACME27FEBFUT,BSE-ACME-25Feb27-FUT,FUT,FNO,,ACME,2027-02-25,-0.01,250,0.1,10001,0,0
NSE,503,ACME,NSE-ACME,EQ,CASH,EQ,,,,1,0.1,,1,1
"""

ANGEL = """\
token,symbol,name,expiry,strike,lotsize,instrumenttype,exch_seg,tick_size
99900001,Broad 40,BROAD,,0.000000,1,AMXIDX,NSE,0.000000
701,BROAD,BROAD,,-1.000000,-1,,NSE,0.000000
702,ZED-AUTO-EQ,ZED-AUTO,,-1.000000,1,,NSE,50.000000
702,ACME23FEB2750CE,ACME,23FEB2027,5000.000000,250,OPTSTK,NFO,5.000000
703,OIL19FEB27FUT,OIL,19FEB2027,-1.000000,100,FUTCOM,MCX,100.000000
704,USDINR27FEB90.25PE,USDINR,24FEB2027,902500000.000000,1,OPTCUR,CDS,25000.000000
705,OILCOM,OIL,,0.000000,1,COMDTY,MCX,100.000000
"""


def _upstox(segment, symbol, instrument_type, **more):
    key = f"{segment}|{symbol.replace(' ', '')}"
    return {
        "segment": segment,
        "instrument_key": key,
        "trading_symbol": symbol,
        "instrument_type": instrument_type,
    } | more


def _upstox_derivative(segment, symbol, instrument_type, tick, lot, multiplier, freeze, strike=0.0):
    return _upstox(
        segment,
        symbol,
        instrument_type,
        underlying_symbol=symbol.split()[0],
        expiry=1803407399000,
        strike_price=strike,
        tick_size=tick,
        lot_size=lot,
        qty_multiplier=multiplier,
        freeze_quantity=freeze,
    )


UPSTOX = json.dumps(
    [
        _upstox("NSE_INDEX", "BROAD", "INDEX"),
        _upstox("NSE_EQ", "SHAKY", "BE", tick_size=1.0, lot_size=1, freeze_quantity=100000.0),
        _upstox_derivative("NSE_FO", "BROAD 9000 CE", "CE", 5.0, 45, 1.0, 1485.0, strike=9000.0),
        _upstox_derivative("MCX_FO", "METAL FUT", "FUT", 100.0, 1, 100.0, 10.0),
        _upstox_derivative("NCD_FO", "USDINR FUT", "FUT", 0.25, 1, 1000.0, 10000.0),
        _upstox("GLOBAL_INDICATOR", "ELSEWHERE", ""),
    ],
    indent=1,
)


def _holiday(date, description, morning=None, evening=None):
    return {
        "tradingDate": date,
        "description": description,
        "morning_session": morning,
        "evening_session": evening,
    }


NSE_HOLIDAYS = json.dumps(
    {
        "CM": [_holiday("26-Jan-2027", "Republic Day"), _holiday("29-Oct-2027", "Diwali*")],
        "FO": [_holiday("26-Jan-2027", "Republic Day")],
        "CD": [_holiday("01-Apr-2027", "Bank closing")],
        "COM": [_holiday("22-Mar-2027", "Holi", "Closed", "Open")],
        "MF": [_holiday("26-Jan-2027", "Republic Day")],
    },
    indent=1,
)

CSV_FILES = {name: text for name, text in dict(globals()).items() if name.isupper() and name[0] != "_"}
JSON_FILES = {name: CSV_FILES.pop(name) for name in ("UPSTOX", "NSE_HOLIDAYS")}


def read(text):
    return read_file(text if isinstance(text, bytes) else text.encode(), "file")


def zipped(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return out.getvalue()
