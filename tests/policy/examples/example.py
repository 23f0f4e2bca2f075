"""One denied input, with what its sender is told."""

from dataclasses import dataclass

from tests.policy.facts import changed


@dataclass(frozen=True)
class Example:
    # A control's name, then a slash and a label if it has several. A label may name one of its `cases`.
    name: str
    base: dict
    changes: dict
    message: str
    observed: str | int | None = None
    limit: str | int | None = None

    @property
    def control(self):
        return self.name.partition("/")[0]

    @property
    def label(self):
        return self.name.partition("/")[2]

    @property
    def facts(self):
        return changed(self.base, self.changes)
