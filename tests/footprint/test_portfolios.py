import random

from gateway.book.rows import Account, Stake
from gateway.risk import portfolio
from tests.risk.test_properties import KEYS, Marks, book_of, returns


def test_a_client_whose_scenarios_were_dropped_is_measured_as_before(monkeypatch):
    monkeypatch.setattr(portfolio, "PORTFOLIOS_KEPT", 2)
    risk, marks, history = portfolio.PortfolioRisk(), Marks(), returns(random.Random(1))
    books = {
        name: book_of([Account(name, "D", tuple(Stake((*key, "NRML"), size, 100) for key in KEYS))])
        for size, name in enumerate("ABC", 1)
    }

    first, second = (
        [risk.measure(name, book.valued(marks), history, "AA", 700) for name, book in books.items()]
        for _ in range(2)
    )
    risk.keep_up("A", books["A"].valued(marks), history)

    assert first == second
    assert len({each.var for each in first}) == 3
    assert list(risk._portfolios) == ["B", "C"]
