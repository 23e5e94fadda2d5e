// The rules that the device applies to each element, run on the host.
#include "kernels/elements.hpp"

#include <set>

#include "core/tolerance.hpp"
#include "support.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {
namespace {

using kernels::Pattern;

struct Compared {
  Scalar scalar{Scalar::f32};
  Tolerance tolerance{};
  bool wide_data{false};
  std::vector<float> response{};
};

// The index of the first element that is refused, or -1.
int first_refused(const std::vector<double>& found, const std::vector<double>& wanted,
                  const Compared& how = {}) {
  Bytes stored(wanted.size() * size_of(how.scalar) + sizeof(double), '\0');
  for (std::size_t i = 0; i < wanted.size(); ++i) store(how.scalar, stored, i, wanted[i]);
  const OutputTraits traits{how.scalar, wanted.size(), spread_of(wanted), how.wide_data,
                            !how.response.empty()};
  kernels::Expected expected{kernels::stored(how.scalar, stored.data()), wanted.size(),
                             allowance_for(traits, how.tolerance), how.wide_data};
  if (!how.response.empty()) expected.allowance.response = how.response.data();
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!kernels::agrees(kernels::to_bits(found[i], how.scalar), expected, i))
      return static_cast<int>(i);
  }
  return -1;
}

std::set<double> values_of(const Pattern& pattern) {
  std::set<double> seen;
  for (std::size_t i = 0; i < 5000; ++i) seen.insert(kernels::value_at(pattern, i));
  return seen;
}

TEST(Pattern, StaysWithinItsBoundsEvenWhenNudged) {
  EXPECT_TRUE(
      holds(values_of({.kind = Pattern::Kind::random, .scalar = Scalar::i32, .low = -1, .high = 2}),
            {-1, 0, 1}));
  EXPECT_TRUE(holds(values_of({.kind = Pattern::Kind::range, .low = 1, .high = 4}), {1, 2, 3}));
  const auto unit = values_of({.kind = Pattern::Kind::random,
                               .scalar = Scalar::f32,
                               .high = 1,
                               .nudge = 0.05,
                               .nudge_seed = 9});
  EXPECT_GT(*unit.begin(), 0);
  EXPECT_LT(*unit.rbegin(), 1);
  const Pattern wide{.kind = Pattern::Kind::wide, .scalar = Scalar::f16, .length = 5000};
  EXPECT_LT(*values_of(wide).begin(), -15);
  EXPECT_LE(*values_of(wide).rbegin(), 16);
  EXPECT_LE(kernels::value_at(wide, 4999), -8);
}

TEST(Tolerance, FitsTheTypeAndTheOptions) {
  EXPECT_EQ(first_refused({1.00001, 1e-6, -1, 2}, {1, 0, -1, 2}), -1);
  EXPECT_EQ(first_refused({1024, 1024, 1024, 1024}, {1008, 1024, 1032, 1056}, {Scalar::bf16}), 3);
  EXPECT_EQ(first_refused({1, 1.00001}, {1, 1}, {Scalar::f64}), 1);
  EXPECT_EQ(first_refused({1e-9, 2e-9}, {1e-9, 1e-9}), 1);
  EXPECT_EQ(first_refused({1e30, 1, 2}, {1e30, 1, 1}), 2);
  EXPECT_EQ(first_refused({1.1}, {1}, {.tolerance = {.relative = 0.2}}), -1);
  EXPECT_EQ(first_refused({0.1, 0.3}, {0, 0}, {.tolerance = {.absolute = 0.2}}), 1);
  EXPECT_EQ(first_refused({1000001}, {1000000}, {Scalar::i32, {.relative = 0.2}}), 0);
}

TEST(Tolerance, IgnoresWhatIsNotFiniteOnlyInTheReferenceOnWideData) {
  EXPECT_EQ(first_refused({1e30}, {HUGE_VAL}), 0);
  EXPECT_EQ(first_refused({1e30, 5}, {HUGE_VAL, NAN}, {.wide_data = true}), -1);
  EXPECT_EQ(first_refused({NAN}, {1}, {.wide_data = true}), 0);
}

TEST(Tolerance, AnAbsoluteOneGrowsWithTheWideData) {
  const OutputTraits wide{.count = 9, .spread = 50, .wide_data = true, .first_spread = 0.5};
  EXPECT_EQ(allowance_for(wide, {.relative = 0, .absolute = 0.25}).absolute, 25);
}

TEST(Tolerance, FollowsTheResponseOfEachElement) {
  const Compared sensitive{.wide_data = true, .response = {1, 0}};
  EXPECT_EQ(first_refused({3, 1}, {1, 1}, sensitive), -1);
  EXPECT_EQ(first_refused({1, 3}, {1, 1}, sensitive), 1);
}

TEST(Tolerance, LargeFieldsDoNotExcuseASmallOne) {
  constexpr std::size_t count = 60'000;
  const auto in_last_stretch = [](std::size_t i) { return i >= count - count / 10; };
  std::vector<std::function<bool(std::size_t)>> layouts{in_last_stretch};
  for (const std::size_t lanes : {3U, 4U, 5U, 7U, 9U, 16U, 64U})
    layouts.emplace_back([=](std::size_t i) { return i % lanes == 2; });
  for (const auto& is_small : layouts) {
    std::vector<double> wanted(count);
    std::vector<double> zeroed(count);
    for (std::size_t i = 0; i < count; ++i) {
      wanted[i] = kernels::unit_random(1, i) * (is_small(i) ? 1 : 1e5);
      zeroed[i] = is_small(i) ? 0 : wanted[i];
    }
    EXPECT_EQ(first_refused(wanted, wanted), -1);
    EXPECT_NE(first_refused(zeroed, wanted), -1);
  }
}

TEST(Tolerance, ElementsThatAreTinyByChanceAreNoSmallField) {
  constexpr std::size_t count = 1 << 20;
  std::vector<double> wanted(count);
  std::vector<double> rounded(count);
  for (std::size_t i = 0; i < count; ++i) {
    // Half have cancelled to nothing, and hold only the rounding error of their terms.
    const bool has_cancelled = kernels::unit_random(2, i) < 0.5;
    wanted[i] = has_cancelled ? 0 : 30 * kernels::unit_random(1, i);
    rounded[i] = wanted[i] + 1e-6;
  }
  EXPECT_EQ(first_refused(rounded, wanted, {.response = std::vector<float>(count)}), -1);
}

// On the wide data half of these prices are NaN, and half of the others cancel to almost nothing.
TEST(Tolerance, OptionPricesPassOnTheWideDataAtEverySize) {
  const auto price = [](auto spot, auto strike) {
    const auto normal = [](auto d) { return 0.5F * (1 + std::erf(d * 0.70710678F)); };
    const auto d = (std::log(spot / strike) + 0.1F) / 0.37F;
    return spot * normal(d) - strike * 0.97F * normal(d - 0.37F);
  };
  for (const std::size_t count : {60'000U, 100'000U, 1U << 20U}) {
    const Pattern spots{.kind = Pattern::Kind::wide, .seed = 1, .length = count};
    const Pattern strikes{.kind = Pattern::Kind::wide, .seed = 2, .length = count};
    std::vector<double> in_float(count);
    std::vector<double> in_double(count);
    for (std::size_t i = 0; i < count; ++i) {
      const auto spot = static_cast<float>(5 + 25 * kernels::wide_value(spots, i));
      const auto strike = static_cast<float>(1 + 99 * kernels::wide_value(strikes, i));
      in_float[i] = price(spot, strike);
      in_double[i] = price(double{spot}, double{strike});
    }
    const Compared how{.wide_data = true, .response = std::vector<float>(count)};
    EXPECT_EQ(first_refused(in_double, in_float, how), -1) << count;
  }
}

}  // namespace
}  // namespace launchbench::tune
