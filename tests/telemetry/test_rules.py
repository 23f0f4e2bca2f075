import re
import shutil
import subprocess

import pytest
import yaml

from tests.telemetry.samples import PAGE, PROMETHEUS, ROOT, RULES


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not on the path")
@pytest.mark.parametrize(
    "command",
    ["check config --syntax-only prometheus.yml", "check rules alerts.yml", "test rules alerts_test.yml"],
)
def test_promtool_passes(command):
    ran = subprocess.run(["promtool", *command.split()], cwd=PROMETHEUS, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_each_alert_has_a_firing_case_and_a_quiet_one():
    tests = yaml.safe_load((PROMETHEUS / "alerts_test.yml").read_text())["tests"]
    cases = {
        (case["alertname"], bool(case["exp_alerts"])) for each in tests for case in each["alert_rule_test"]
    }

    assert cases == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_each_alert_names_its_own_entry_which_gives_its_severity():
    entries = dict(re.findall(r"^### (Pehra\w+)\n\n(\S+)", PAGE, re.MULTILINE))

    assert list(entries) == [rule["alert"] for rule in RULES]
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{rule['alert'].lower()}"
        assert (rule["labels"]["severity"] == "critical") == (entries[rule["alert"]] == "Critical.")


def test_the_entries_lead_to_headings_that_the_runbook_has():
    headings = re.findall(r"^#+ (.+)", (ROOT / "docs" / "runbook.md").read_text(), re.MULTILINE)

    assert set(re.findall(r"runbook\.md#([\w-]+)", PAGE)) <= {
        each.lower().replace(" ", "-") for each in headings
    }
