"""How coarse a type the values of an array have been through, from operator to operator."""

from collections.abc import Sequence
from dataclasses import dataclass

from launchbench._native import Scalar
from launchbench.checking.arrays import EIGHT_BITS, coarsest

# Tensor cores add up products of 8 bits with fewer digits than float32 has.
OF_PRODUCTS_OF_8_BITS = Scalar.bfloat16


@dataclass(frozen=True)
class History:
    coarsest_type: Scalar = Scalar.float64
    given_in: Scalar = Scalar.float64
    """The type of 8 bits that some inputs came in, if any."""
    products: int = 0
    """The most that lie between such an input and here."""

    @property
    def working_type(self) -> Scalar:
        """Inputs of 8 bits are exact. A kernel rounds to their type only between two products."""
        if self.given_in not in EIGHT_BITS:
            return self.coarsest_type
        own = self.given_in if self.products > 1 else OF_PRODUCTS_OF_8_BITS
        return coarsest(self.coarsest_type, own)

    def read_as(self, scalar: Scalar, was_rounded_to_it: bool) -> "History":
        """Once an operator reads the array, its own type counts too."""
        if scalar in EIGHT_BITS and not was_rounded_to_it:
            return joined([self, History(given_in=scalar)])
        return joined([self, History(coarsest_type=scalar)])


def joined(sources: Sequence[History], products: int = 0) -> History:
    """Of the result of an operator, which makes this many products one after another."""
    earlier = [each.products for each in sources if each.given_in in EIGHT_BITS]
    return History(
        coarsest(*(each.coarsest_type for each in sources)),
        coarsest(*(each.given_in for each in sources)),
        max(earlier) + products if earlier else 0,
    )
