"""What a page takes for granted: its reader's files, clients and IDs. A page that needs nothing has no scene."""

import re
from contextlib import contextmanager, nullcontext

import openpyxl

from gateway.drill.calls import place
from tests.docs.pages import PAGES
from tests.policy.firm_sources import DOCUMENTED

WHY = {"reason": "An example."}
_SCENES = {}


def scene(*names):
    def register(arrange):
        _SCENES.update({PAGES[f"docs/{name}.md"]: contextmanager(arrange) for name in names})
        return arrange

    return register


def scene_of(page, reader):
    return _SCENES.get(page, nullcontext)(reader)


def an_order(reader, **terms):
    return reader.call("agent", "POST", "/v1/orders", place(**terms))


def have_client(reader, client_id):
    if not reader.call("risk", "GET", f"/v1/clients?search={client_id}")["items"]:
        reader.call("risk", "POST", "/v1/clients", {"client_id": client_id, **WHY})


@scene("approvals")
def held_orders(reader):
    reader.placeholders["ID"] = lambda: an_order(reader, quantity=70)["approval_id"]
    yield
    reader.enter("pehra limits set --client DEMO1 approval_value= --reason Over")


@scene("backup")
def a_passphrase(reader):
    reader.environment["PEHRA_BACKUP_PASSPHRASE"] = "a long passphrase"
    folders = iter(("first", "second"))
    reader.placeholders |= {
        "age1...": lambda: re.search(r"age1\w+", reader.printed)[0],
        "pehra-2027-01-04.backup": lambda: next(reader.folder.glob("pehra-*.backup")),
        "D": lambda: next(folders),
    }
    yield


@scene("broker-accounts", "keys")
def a_new_client(reader):
    def once_ready():
        """A demo fetches the new broker's master in the second after the login."""
        reader.wait_for(lambda: reader.served.http.get(f"{reader.facts['url']}/readyz").is_success)
        return "doctor"

    have_client(reader, "C001")
    reader.placeholders["doctor"] = once_ready
    yield


@scene("clients")
def files_of_clients(reader):
    reader.typed = "ABCPE1234F\n"
    reader.enter("pehra limits set --group new-clients exposure=2lakh --reason First")
    (text,) = (block.text for block in PAGES["docs/clients.md"].blocks if block.language == "csv")
    (reader.folder / "clients.csv").write_text(text)
    workbook = openpyxl.Workbook()
    for row in (["client_id"], ["AB5678"]):
        workbook.active.append(row)
    workbook.save(reader.folder / "clients.xlsx")
    reader.placeholders["PLAN"] = lambda: re.search(r"--expect (\w+)", reader.printed)[1]
    yield


@scene("firm-controls", "replay")
def a_firms_controls(reader):
    an_order(reader)
    (folder := reader.folder / "new-controls").mkdir()
    for name, text in DOCUMENTED.items():
        (folder / name).write_text(text)
    reader.placeholders["FOLDER"] = lambda: folder
    yield


def buy_shares(reader):
    order_id = an_order(reader, product="CNC", limit_price="1500.00")["order_id"]
    reader.wait_for(lambda: reader.call("agent", "GET", f"/v1/orders/{order_id}")["state"] == "filled")


@scene("gtt")
def shares_to_guard(reader):
    buy_shares(reader)
    yield


@scene("kill-switches")
def something_to_stop(reader):
    def kills():
        return [each["id"] for each in reader.call("risk", "GET", "/v1/kill-switches")["items"]]

    order_id = an_order(reader)["order_id"]
    reader.placeholders |= {"ORDER_ID": lambda: order_id, "KILL_ID": lambda: kills()[0]}
    try:
        yield
    finally:
        for each in kills():
            reader.enter(f"pehra lift {each} --reason Over")


@scene("kite-front")
def the_demos_folder(reader):
    reader.placeholders["DATA_DIR"] = lambda: reader.served.data_dir
    yield


@scene("mandates")
def a_key(reader):
    reader.placeholders["KEY_ID"] = lambda: reader.call("agent2", "GET", "/v1/me")["key_id"]
    yield


@scene("reference-data", "reference-formats")
def a_ban_list(reader):
    (reader.folder / "fo_secban.csv").write_text(
        "Securities in Ban For Trade Date 04-JAN-2027:\n1,ACME\n2,SAIL\n"
    )
    yield


@scene("search", "why")
def an_order_to_ask_about(reader):
    number = an_order(reader)["broker_order_id"]
    reader.placeholders |= {
        "270104000000002": lambda: number,
        "my-key-17": lambda: reader.call("risk", "GET", "/v1/decisions?limit=1")["items"][0][
            "idempotency_key"
        ],
        "KEY": lambda: reader.enter("pehra audit public-key").strip(),
    }
    yield


@scene("sign-offs")
def two_people(reader):
    def waiting():
        reader.call("risk", "PATCH", "/v1/limits/client/AB1234", {"limits": {"exposure": next(sums)}, **WHY})
        return reader.call("risk", "GET", "/v1/sign-offs?limit=1")["items"][0]["id"]

    sums = iter(("21 lakh", "22 lakh", "23 lakh"))
    have_client(reader, "AB1234")
    reader.call("admin", "PUT", "/v1/single-user", {"single_user": False, **WHY})
    reader.placeholders["ID"] = waiting
    try:
        yield
    finally:
        asked = reader.call("admin", "PUT", "/v1/single-user", {"single_user": True, **WHY})
        reader.call("risk2", "POST", f"/v1/sign-offs/{asked['sign_off']['id']}/approve", WHY)
