import re
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_every_threat_names_a_test_that_exists():
    lines = (TESTS.parent / "docs" / "threats.md").read_text().splitlines()
    rows = [line for line in lines if line.startswith("|") and not line.startswith(("| Threat |", "| ---"))]
    named = [re.search(r"`(test_\w+)` \|$", row)[1] for row in rows]
    sources = "".join(file.read_text() for file in TESTS.rglob("test_*.py"))

    assert named
    assert [name for name in named if f"def {name}(" not in sources] == []
