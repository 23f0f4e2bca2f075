"""compose.yaml as Docker would read it, with secrets from the real script."""

import re
import shutil
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def copy_with_secrets(folder):
    shutil.copytree(ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("secrets", "*.env"))
    shutil.copy(ROOT / "compose.yaml", folder)
    make_secrets(folder)
    return folder


def make_secrets(folder):
    subprocess.run([folder / "deploy/make-secrets.sh"], check=True, capture_output=True)


def secrets_in(folder):
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def services_in(folder, *switched_on):
    given = secrets_in(folder)
    text = re.sub(r"\$\{(\w+):\?[^}]*\}", lambda name: given[name[1]], (folder / "compose.yaml").read_text())
    text = re.sub(r"\$\{(\w+):\+([^}]*)\}", lambda name: name[2] if name[1] in switched_on else "", text)
    return yaml.safe_load(text.replace("$$", "$"))["services"]
