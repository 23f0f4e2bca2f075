"""The kills that a process knows of."""

from collections.abc import Iterable

from killswitch.switch import Kill, Scope


class Board:
    """Knowledge only grows: a kill is engaged once and lifted once.

    So stores can be merged in any order, and one that is stale or emptied can never lift a kill.
    """

    def __init__(self) -> None:
        self.engaged: dict[str, Kill] = {}
        self.lifted: set[str] = set()
        self._by_scope: dict[Scope, dict[str, Kill]] = {}

    def engage(self, kill: Kill) -> None:
        if kill.id not in self.lifted:
            self.engaged[kill.id] = kill
            self._by_scope.setdefault((kill.scope, kill.target), {})[kill.id] = kill

    def lift(self, kill_id: str) -> None:
        self.lifted.add(kill_id)
        if kill := self.engaged.pop(kill_id, None):
            del self._by_scope[kill.scope, kill.target][kill_id]

    def covering(self, scopes: Iterable[Scope]) -> list[Kill]:
        if not self.engaged:
            return []
        return [kill for scope in scopes for kill in self._by_scope.get(scope, {}).values()]
