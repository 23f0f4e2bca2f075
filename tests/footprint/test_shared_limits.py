import gc
import weakref

import msgspec
import pytest

from gateway.directory.in_force import SharedLimits
from gateway.errors import Unavailable
from gateway.rules.layers import FIRM, LayersAt, StoredLayer, Temporary


def layers(at_ms=0, firm=100, **own):
    stored = {("client", name): layer for name, layer in own.items()}
    return LayersAt({FIRM: StoredLayer({"order_quantity": firm}), **stored}, at_ms)


def of(shared, client_id, standing):
    return shared.of(client_id, [key for key in (FIRM, ("client", client_id)) if key in standing], standing)


def quantity(count):
    return StoredLayer({"order_quantity": count})


def test_clients_share_limits_only_if_their_layers_read_the_same():
    shared, standing = SharedLimits({"book_age_ms": 7}), layers(A=quantity(5), B=quantity(5), C=quantity(6))
    a, b, c, d = (of(shared, name, standing) for name in "ABCD")

    assert a is b
    assert [each.limits.order_quantity for each in (a, c, d)] == [5, 6, 100]
    assert msgspec.json.decode(c.facts).items() >= {"order_quantity": 6, "book_age_ms": 7}.items()


def test_a_change_to_one_client_spares_the_others_and_frees_what_it_replaced():
    shared, before = SharedLimits({}), layers(A=quantity(5), B=quantity(6))
    old_a, old_b = (weakref.ref(of(shared, name, before)) for name in "AB")
    after = layers(A=quantity(4), B=quantity(6))

    assert of(shared, "A", after).limits.order_quantity == 4
    gc.collect(0)
    assert old_a() is None
    assert old_b() is of(shared, "B", after)


def test_a_change_of_the_firms_layer_reaches_a_client_with_a_layer_of_its_own():
    shared, own = SharedLimits({}), StoredLayer({"collar_bps": 10})

    assert [of(shared, "A", layers(firm=firm, A=own)).limits.order_quantity for firm in (9, 8)] == [9, 8]


def test_a_temporary_limit_is_not_shared_past_its_end():
    shared, raised = SharedLimits({}), StoredLayer({}, (Temporary("order_quantity", 500, 1_000),))

    assert [of(shared, "A", layers(at, A=raised)).limits.order_quantity for at in (999, 1_000)] == [500, 100]


def test_a_row_that_is_not_valid_never_borrows_a_valid_one():
    shared, standing = SharedLimits({}), layers(A=quantity(1), B=quantity("many"))
    of(shared, "A", standing)

    with pytest.raises(Unavailable):
        of(shared, "B", standing)
