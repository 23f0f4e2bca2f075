"""Replay, what-if and why over what the first release stored, in today's gateway."""

import json

import pytest
from psycopg.types.json import Jsonb

from gateway.drill.calls import place
from tests.account import Account
from tests.gate.inside import Inside
from tests.policy.firm_sources import CONTROL, ENDLESS, NUMBERS, control
from tests.rules.desk import denials
from tests.stored import released_data
from tests.stored.conftest import served

__all__ = ["served"]

RELEASED = [json.loads(row["body"]) for row in released_data.rows() if row["kind"] == "decision"]
JUDGED = [each for each in RELEASED if "input" in each["data"]]
THEN = "--to", max(each["at"] for each in RELEASED)


def replay(desk, *words, exits=0):
    result = desk.run("policy", "replay", "--json", *words, who="compliance")
    assert result.exit_code == exits, result.output
    return json.loads(result.stdout)


def flips(report):
    return {(row["client_id"], row["was"], row["now"], row["code"]) for row in report["flips"]}


def folder_of(desk, sources):
    for name, text in sources.items():
        desk.file(text, f"controls/{name}")
    return desk.folder / "controls"


async def one_new_order(desk):
    """Allowed under today's pack. Returns the filter that picks it out."""
    assert await denials(Account(desk.calls, 1), place(quantity=1)) == []
    allows = (await desk.get("/v1/decisions?verdict=allow"))["items"]
    at = next(each["at"] for each in allows if each["op"] == "PLACE_ORDER")
    return "--from", at, "--to", at


async def test_every_released_decision_replays_unchanged_beside_new_ones(desk):
    await one_new_order(desk)
    revisions = {each["data"]["policy_revision"] for each in JUDGED}

    old, whole = replay(desk, *THEN), replay(desk)

    assert len(revisions) == 2
    assert (old["replayed"], old["changed"], old["failed"]) == (len(JUDGED), 0, 0)
    assert old["without_input"] == len(RELEASED) - len(JUDGED) > 0
    assert whole["agreed"] == whole["replayed"] >= len(JUDGED) + 2
    assert replay(desk, *THEN, "--client", "DEMO2")["replayed"] == sum(
        e["client_id"] == "DEMO2" for e in JUDGED
    )


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda sources: sources | {"main.rego": sources["main.rego"] + "\n# An edit.\n"}, "do not hash"),
        (lambda sources: sources | {"../outside.rego": ""}, "not a set of files"),
        (lambda sources: [], "not a set of files"),
    ],
)
async def test_sources_that_are_not_their_revisions_fail_the_replay(desk, spoil, problem):
    revision = JUDGED[0]["data"]["policy_revision"]
    replay(desk, *THEN)
    with Inside(desk.gateway, desk.calls).connect() as database:
        database.autocommit = True
        sources = database.execute("SELECT sources FROM policies WHERE revision = %s", [revision]).fetchone()[
            0
        ]
        edit = "UPDATE policies SET sources = %s WHERE revision = %s"
        database.execute(edit, [Jsonb(spoil(sources)), revision])
        try:
            report = replay(desk, *THEN, exits=1)
        finally:
            database.execute(edit, [Jsonb(sources), revision])

    assert report["failed"] == sum(each["data"]["policy_revision"] == revision for each in JUDGED)
    assert problem in next(iter(report["problems"]))


async def test_a_change_for_the_firm_spares_a_client_with_its_own_value(desk):
    for_firm = replay(desk, *THEN, "--set", "order_value=1000")
    for_client = replay(desk, *THEN, "--set", "order_value=1,000", "--client", "DEMO1")

    assert flips(for_firm) == {("DEMO2", "allow", "deny", "ORDER_VALUE_EXCEEDED")}
    assert flips(for_client) == {("DEMO1", "allow", "deny", "ORDER_VALUE_EXCEEDED")}


async def test_a_clients_value_that_came_later_does_not_hide_a_flip(desk):
    desk.change("limits", "set", "--client", "DEMO2", "order_value=4lakh", "--for", "1h")
    try:
        report = replay(desk, *THEN, "--set", "order_value=1000")
    finally:
        desk.change("limits", "end", "order_value", "--client", "DEMO2")

    assert report["missing_facts"] == {"the layer that set order_value": report["unjudged"]}
    assert ("DEMO2", "unjudged") in {(each["client_id"], each["finding"]) for each in report["examples"]}


async def test_removing_a_clients_limit_lets_through_what_only_that_limit_denied(desk):
    report = replay(desk, *THEN, "--set", "order_value=", "--client", "DEMO1")

    [flipped] = [each for each in report["examples"] if each["finding"] == "flipped"]
    [denial] = [each for each in JUDGED if each["data"]["sir"]["args"].get("quantity") == 20]
    assert (flipped["decision_id"], flipped["now"]) == (denial["decision_id"], "allow")


async def test_the_limits_that_policy_never_sees_are_applied_or_said_to_be_unjudged(desk):
    restricted = replay(desk, *THEN, "--set", "restricted=m&m")
    loss = replay(desk, *THEN, "--set", "daily_loss=1lakh")

    assert flips(restricted) == {("DEMO2", "allow", "deny", "INSTRUMENT_NOT_PERMITTED")}
    assert (loss["flipped"], loss["missing_facts"]) == (0, {"the day's loss": loss["unjudged"]})
    assert loss["agreed"] > 0


async def test_todays_pack_flips_no_older_decision_for_a_fact_that_was_never_recorded(desk):
    report = replay(desk, *THEN, "--current")

    assert (report["changed"], report["failed"]) == (0, 0)
    assert report["agreed"] + report["unjudged"] == len(JUDGED)
    assert all(each["missing_facts"] for each in report["examples"])


async def test_a_folder_of_controls_lists_its_flips_and_is_not_put_in_force(desk):
    period, before = await one_new_order(desk), await desk.get("/v1/policy")

    report = replay(desk, folder_of(desk, {"list.rego": CONTROL.replace("WIPRO", "INFY")}), *period)

    assert flips(report) == {("DEMO1", "allow", "deny", "RESTRICTED_SECURITY")}
    assert await desk.get("/v1/policy") == before


async def test_a_fact_that_a_candidate_reads_and_no_record_has_is_named(desk):
    sources = control("adults", 'outcome := "pass" if input.client.age >= 18')

    report = replay(desk, folder_of(desk, sources), *await one_new_order(desk))

    assert (report["changed"], report["unjudged"], report["missing_facts"]) == (0, 1, {"client.age": 1})


async def test_a_candidate_that_never_ends_is_cut_short(desk):
    sources = control("endless", f'{NUMBERS}\n\noutcome := "pass" if {ENDLESS}')

    report = replay(desk, folder_of(desk, sources), *await one_new_order(desk))

    assert flips(report) == {("DEMO1", "allow", "deny", "FIRM_CONTROLS_FAILED")}


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ({"from": "04/01/2027"}, "from"),
        ({"to": 5}, "to"),
        ({"from": "2027-01-05", "to": "2027-01-04"}, "after"),
        ({"revision": "0" * 64}, "no sources"),
        ({"current": True, "controls": {}}, "only one"),
        ({"controls": {"../a.rego": ""}}, "a.rego"),
        ({"controls": {"a.rego": "\0"}}, "a.rego"),
        ({"change": {"layer": "group", "subject": "nobody", "limits": {"vix": 200}}}, "subject"),
        ({"change": {"layer": "firm", "limits": {"order_valu": 5}}}, "order_valu"),
        (
            {"change": {"layer": "client", "subject": "DEMO1", "limits": {"firm_exposure": 5}}},
            "firm_exposure",
        ),
    ],
)
async def test_a_bad_request_is_refused_and_its_fault_named(calls, asked, named):
    reply = await calls.call("compliance", "POST", "/v1/policy/replays", asked)

    assert reply.http == 422
    assert named in reply.body["reasons"][0]["message"]


async def test_why_reads_each_released_decision_under_its_own_revision(desk):
    for record in RELEASED:
        answer = await desk.get(f"/v1/why/{record['decision_id']}")

        [decision] = [
            step["decision"]
            for step in answer["steps"]
            if step["details"].get("Decision ID") == record["decision_id"] and step["decision"]
        ]
        failed = [each["code"] for each in decision["controls"] if each["result"] == "failed"]
        assert failed == (record.get("codes", []) if record in JUDGED else [])
        assert not any(each["name"].startswith("mandate") for each in decision["controls"])
        assert answer["notes"] == []
