"""The examples that are not run on a demo, each with its reason. `test_names.py` still checks what they name."""

import re
from typing import NamedTuple


class Exemption(NamedTuple):
    # Both are regular expressions. The second is sought in a command, or in a block of any other language.
    page: str
    example: str
    reason: str

    def covers(self, page, example):
        return bool(re.search(self.page, page) and re.search(self.example, example))


ANY = ""
EXEMPTIONS = [
    Exemption("getting-started", ANY, "test_getting_started.py types it into an empty folder"),
    Exemption(ANY, r"^make ", "it is what runs these tests"),
    Exemption(ANY, r"\bdocker ", "it needs a Docker engine"),
    Exemption(ANY, r"^pehra (up|demo)\b", "it serves until it is stopped, and these tests run on one"),
    Exemption(ANY, r"^pehra drill", "it takes minutes, and tests/drill runs it"),
    Exemption(ANY, r"^export PEHRA_\w+=", "it is for the next start of a gateway"),
    Exemption(
        ANY, r"^pehra (setup|sign-in|people (accept|recover))\b", "it needs a person's password and code"
    ),
    Exemption(
        "deployment", r"^pehra migrate|make-secrets|^GRANT", "it needs servers, and tests/operations runs it"
    ),
    Exemption("keys", r"log-in|day\.token", "it needs a person's password and code"),
    Exemption("broker-accounts", r"credentials|--stdin", "it needs a real broker's credentials"),
    Exemption("broker-accounts", r"--source-address", "it needs an address of this host's"),
    Exemption("alerts", r"alerts (webhook|email|test)", "it would send to another host"),
    Exemption("people", r"--oidc-email", "it needs an OpenID Connect provider"),
    Exemption("backup", r"\bage\b|key\.age", "it needs the age program"),
    Exemption("search", r"^SELECT|chdb", "the gateway must be stopped, so a test of its own runs it last"),
    Exemption("new-broker", r"brokers\.contract", "tests/brokers/test_contract.py installs acme and runs it"),
    Exemption("memory", r"-m benchmarks\.memory", "it loads the machine for minutes"),
    Exemption("simulated-broker", r"-m brokers\.sim", "it serves until it is stopped, and tests/sim runs it"),
]


def reason_not_to_run(page, example):
    return next((each.reason for each in EXEMPTIONS if each.covers(page, example)), None)
