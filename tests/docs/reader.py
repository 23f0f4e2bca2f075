"""Someone who types a page's commands beside a running demo, and fills in what the page leaves to them."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

from gateway.drill.scratch import scratch_environment
from gateway.ids import new_id
from tests.account import eventually
from tests.docs.pages import words_of
from tests.staff.shell import run

DOCUMENTED_URL = "http://127.0.0.1:8400"
PROGRAMS = {"pehra", "python", "curl", "cat", "mkdir"}
ELSEWHERE = re.compile(r"://(?!127\.0\.0\.1:8400\b)|\.(com|example|internal)\b")
# So that a refusal fails, and no proxy is used.
STRICT = 'set -euo pipefail; curl() { command curl -sS --fail-with-body --noproxy "*" "$@"; }\n'


class Reader:
    def __init__(self, served, folder):
        self.served, self.folder, self.facts = served, folder, served.facts
        # What a page writes in place of a value, and a function that gives one each time it is met.
        self.placeholders = {}
        self.typed, self.printed = "", ""
        self.environment = scratch_environment({"data_dir": served.data_dir}) | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "HOME": str(folder),
        }

    def call(self, who, method, path, body=None, http=None):
        headers = {"Authorization": f"Bearer {self.facts['tokens'][who]}", "Idempotency-Key": new_id()}
        reply = self.served.http.request(method, self.facts["url"] + path, json=body, headers=headers)
        assert reply.status_code == http if http else reply.is_success, reply.text
        return reply.json()

    def sim(self, path, body=None):
        reply = self.served.http.request(
            "POST" if body else "GET", f"{self.facts['broker_url']}/sim/{path}", json=body
        )
        assert reply.is_success, reply.text
        return reply.json()

    def wait_for(self, look):
        return asyncio.run(eventually(look))

    def enter(self, command):
        """It has to end with 0, unless its comment says what it exits with."""
        wanted = int(said[1]) if (said := re.search(r"#.*exits with (\d)", command)) else 0
        command = self._filled_in(re.sub(r"\s+# .*|\.venv/bin/", "", command))
        words = words_of(command)
        assert words[0] in PROGRAMS, f"`{words[0]}` is not run here. Add it to PROGRAMS, or exempt it."
        if words[0] == "pehra" and not re.search("[$<>|&]", command):
            with contextlib.chdir(self.folder):
                result = run(self.served, *words[1:], typed=self.typed, environment=self._settings)
            code, self.printed = result.exit_code, result.output
        else:
            code, self.printed = self._spawn("bash", "-c", STRICT + command)
        assert code == wanted, f"{command}\n{self.printed}"
        return self.printed

    def run_python(self, source, who="agent"):
        agent = {"PEHRA_URL": self.facts["url"], "PEHRA_TOKEN": self.facts["tokens"][who]}
        code, self.printed = self._spawn(sys.executable, "-c", self._filled_in(source), **agent)
        assert code == 0, self.printed
        return self.printed

    @property
    def _settings(self):
        return {name: value for name, value in self.environment.items() if name.startswith("PEHRA_")}

    def _filled_in(self, text):
        assert not ELSEWHERE.search(text), f"This could reach another host, so exempt it:\n{text}"
        for name, value in self.placeholders.items():
            text = re.sub(rf"(?<![\w$-]){re.escape(name)}(?!\w)", lambda _, value=value: str(value()), text)
        return text.replace(DOCUMENTED_URL, self.facts["url"])

    def _spawn(self, *argv, **variables):
        how = {"cwd": self.folder, "env": self.environment | variables, "text": True, "timeout": 120}
        ended = subprocess.run(
            argv, input=self.typed, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **how
        )
        return ended.returncode, ended.stdout
