"""The type that an output is held to, from what the reference's operators did."""

import pytest

from launchbench._native import Scalar
from launchbench.checking.precision import History, joined

E4M3 = Scalar.float8_e4m3fn


@pytest.mark.parametrize(
    ("was_rounded", "products", "working_type"),
    [
        (False, [0], Scalar.bfloat16),
        (False, [0, 1, 0], Scalar.bfloat16),
        (False, [1, 0, 1], E4M3),
        (False, [2], E4M3),
        (True, [1], E4M3),
    ],
)
def test_8_bits_count_only_where_a_kernel_must_round_to_them(was_rounded, products, working_type):
    history = History().read_as(E4M3, was_rounded)
    for count in products:
        history = joined([history, History().read_as(Scalar.float32, True)], count)
    assert history.working_type == working_type


def test_products_before_the_8_bits_come_in_do_not_count():
    wide = joined([History().read_as(Scalar.float32, False)], 2)
    assert wide.working_type == Scalar.float32
    assert joined([wide, History().read_as(E4M3, False)], 1).working_type == Scalar.bfloat16
