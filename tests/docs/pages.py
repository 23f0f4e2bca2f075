"""README.md and docs/, parsed: their code blocks, inline code, links and anchors."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
SHELLS = ("sh", "bash", "console", "")
_MARKDOWN = MarkdownIt().enable("table")


class Block(NamedTuple):
    page: str
    line: int
    language: str
    # What follows the language, as in "sh firm".
    label: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        """Each whole command of a shell block. One in `console` has a prompt before it, and its output after."""
        if self.language not in SHELLS:
            return []
        lines = self.text.splitlines()
        if self.language == "console":
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        found, so_far = [], ""
        for line in lines:
            so_far += f"{line}\n"
            if _is_whole(so_far):
                found, so_far = [*found, so_far.replace("\\\n", "").strip()], ""
        assert not so_far, f"{self} ends inside a command."
        return [command for command in found if words_of(command)]


class Page:
    def __init__(self, path):
        self.path, self.name = path, str(path.relative_to(ROOT))
        self.text = path.read_text(encoding="utf-8")
        self._tokens = _MARKDOWN.parse(self.text)
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def __str__(self):
        return self.name

    @property
    def blocks(self):
        return [
            Block(self.name, token.map[0] + 1, *token.info.partition(" ")[::2], token.content)
            for token in self._tokens
            if token.type == "fence"
        ]

    @property
    def commands(self):
        return [command for block in self.blocks for command in block.commands]

    @property
    def spans(self):
        """What stands between backticks."""
        return [each.content for each in self._inline if each.type == "code_inline"]

    @property
    def links(self):
        return [
            each.attrGet("href") or each.attrGet("src")
            for each in self._inline
            if each.type in ("link_open", "image")
        ]

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        titles = (self._tokens[n + 1] for n, each in enumerate(self._tokens) if each.type == "heading_open")
        plain = ("".join(child.content for child in title.children).lower() for title in titles)
        return {re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in plain}


def words_of(command):
    return shlex.split(command.partition("<<")[0], comments=True)


def _is_whole(text):
    if document := re.search(r"<<'?(\w+)", text):
        return text.endswith(f"\n{document[1]}\n")
    try:
        words_of(text)
    except ValueError:
        return False
    return not text.endswith("\\\n")


PAGES = {page.name: page for page in map(Page, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]
ALL_TEXT = "\n".join(page.text for page in PAGES.values())
