"""Whatever a page names exists, in prose and in blocks alike, whether or not the block is run."""

import importlib.util
import re
import tomllib
from functools import cache
from urllib.parse import unquote

import pytest
import typer

from gateway.cli.main import app
from gateway.settings import Settings
from tests.docs.pages import ALL_TEXT, PAGES, ROOT, words_of
from tests.staff.routes import ROUTES

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=str)
PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]
# Read by a command or a test, and not by the gateway.
OTHER_VARIABLES = re.compile(r"URL|TOKEN|BACKUP_PASSPHRASE|TEST_\w+")
MADE_BY_THE_READER = "deploy/secrets"


@cache
def root_command():
    return typer.main.get_command(app)


def subcommands(command):
    if not hasattr(command, "list_commands"):
        return {}
    context = typer.Context(command)
    return {name: command.get_command(context, name) for name in command.list_commands(context)}


def unknown_in(words):
    """Of what follows `pehra`, the subcommand or options that do not exist."""
    command, rest = root_command(), list(words)
    while (below := subcommands(command)) and rest and not rest[0].startswith("-"):
        if (command := below.get(name := rest.pop(0))) is None:
            return [name]
    known = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
    return [option for word in rest for option in re.findall(r"^\[?(--[\w-]+)", word) if option not in known]


def uses_of_pehra(page):
    for text in (*page.spans, *page.commands):
        if not text.startswith("docker"):
            for use in re.findall(r"(?:^|\$\(|bin/|= ?\S* )pehra ([^|;&)`]*)", text):
                yield re.sub(r'"[^"]*"|#.*', "", use).split()
        elif " exec " in text and "pehra" in (words := words_of(text)):
            yield words[len(words) - words[::-1].index("pehra") :]


def fits(path, route):
    return re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route.path), path)


def exists(path):
    """The guarantees give their tests' paths from `tests/`."""
    return any(folder.joinpath(path).exists() for folder in (ROOT, ROOT / "tests"))


@each_page
def test_links_and_their_anchors_lead_somewhere(page):
    broken = []
    for link in (link for link in page.links if not re.match(r"\w+:", link)):
        path, _, anchor = unquote(link).partition("#")
        target = (page.path.parent / path).resolve() if path else page.path
        if not target.exists() or (anchor and anchor not in PAGES[str(target.relative_to(ROOT))].anchors):
            broken.append(link)

    assert broken == []


@each_page
def test_commands_and_their_options_exist(page):
    assert [(words, unknown) for words in uses_of_pehra(page) if (unknown := unknown_in(words))] == []


@each_page
def test_routes_exist(page):
    named = re.findall(r"\b(GET|POST|PUT|PATCH|DELETE) (/v1/[\w/{}-]+)", page.text)
    paths = re.findall(r"(?:`|:8400|URL)(/v1/[\w/{}-]+)", page.text)

    def is_served(path, method=None):
        # `{name}` in a page can stand for several fixed paths.
        return any(
            method in (None, route.method)
            and (fits(path, route) or fits(route.path, route._replace(path=path)))
            for route in ROUTES
        )

    assert [(method, path) for method, path in named if not is_served(path, method)] == []
    assert [path for path in paths if not is_served(path)] == []


@each_page
def test_settings_exist(page):
    named = set(re.findall(r"\bPEHRA_([A-Z_0-9]+)", page.text)) - {
        name.upper() for name in Settings.model_fields
    }

    assert [name for name in named if not OTHER_VARIABLES.fullmatch(name)] == []


@each_page
def test_files_modules_and_make_targets_exist(page):
    folders = "|".join([*PACKAGES, "tests", "docs", "deploy"])
    paths = [span for span in page.spans if re.fullmatch(rf"({folders})/[\w/.-]*", span)]
    modules = re.findall(rf"python -m ((?:{folders})[a-z_.]*[a-z])", page.text)
    targets = [
        words[1]
        for text in (*page.spans, *page.commands)
        if (words := text.split())[0] == "make" and words[1:]
    ]
    phony = re.search(r"\.PHONY:(.*)", (ROOT / "Makefile").read_text())[1].split()

    assert [path for path in paths if not exists(path) and not path.startswith(MADE_BY_THE_READER)] == []
    assert [module for module in modules if not importlib.util.find_spec(module)] == []
    assert [target for target in targets if target not in phony] == []


def test_each_guarantee_names_tests_that_exist():
    rows = re.findall(r"^\| Tests \|.*", PAGES["docs/guarantees.md"].text, re.MULTILINE)

    assert len(rows) == 9
    assert [path for path in re.findall(r"`(.*?)`", "".join(rows)) if not exists(f"tests/{path}")] == []


def test_every_threat_names_a_test_that_exists():
    rows = re.findall(r"^\|(?! Threat \|| ---).*", PAGES["docs/threats.md"].text, re.MULTILINE)
    named = [re.search(r"`(test_\w+)` \|$", row)[1] for row in rows]
    sources = "".join(file.read_text() for file in ROOT.glob("tests/**/test_*.py"))

    assert named
    assert [name for name in named if f"def {name}(" not in sources] == []


def test_every_command_is_on_some_page():
    assert [name for name in subcommands(root_command()) if f"pehra {name}" not in ALL_TEXT] == []


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in PAGES["README.md"].links}

    assert set(PAGES) - linked == {"README.md"}


def test_the_architecture_names_every_sub_package():
    named = {span.rstrip("/") for span in PAGES["docs/architecture.md"].spans}
    found = [
        file.parent.relative_to(ROOT) for name in PACKAGES for file in ROOT.glob(f"{name}/*/__init__.py")
    ]

    assert found
    assert [str(each) for each in found if not {str(each), each.name} & named] == []
    assert [name for name in PACKAGES if name not in named] == []
