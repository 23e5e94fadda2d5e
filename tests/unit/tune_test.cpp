#include <cmath>

#include "core/ranking.hpp"
#include "support.hpp"
#include "tune/job/npy.hpp"
#include "tune/search/vote.hpp"

namespace launchbench::tune {
namespace {

Bytes packed(Scalar scalar, const std::vector<double>& values) {
  Bytes bytes(values.size() * size_of(scalar), '\0');
  for (std::size_t i = 0; i < values.size(); ++i) store(scalar, bytes, i, values[i]);
  return bytes;
}

std::string npy(const std::string& descr, const std::string& order, const std::string& shape,
                const Bytes& data) {
  const std::string header =
      "{'descr': '" + descr + "', 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return std::string{"\x93NUMPY\1\0", 8} + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, ConvertsTypeOrderAndEndianness) {
  const Bytes six = packed(Scalar::f64, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(decode_npy(npy("<f8", "False", "(6,)", six), Scalar::f16),
            packed(Scalar::f16, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(decode_npy(npy("<f8", "True", "(2, 3)", six), Scalar::i32),
            packed(Scalar::i32, {1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(decode_npy(npy(">u2", "False", "()", "\1\2"), Scalar::u16), packed(Scalar::u16, {258}));
}

TEST(Npy, RefusesWhatItCannotHold) {
  const auto refusal = [](const std::string& file, Scalar wanted) {
    return refusal_of([&] { return decode_npy(file, wanted); });
  };
  EXPECT_TRUE(
      mentions(refusal(npy("<f4", "False", "(1,)", packed(Scalar::f32, {2.5})), Scalar::i32),
               "2.5, which is no valid int"));
  EXPECT_TRUE(mentions(
      refusal(npy("<f4", "False", "(1,)", packed(Scalar::f32, {std::nan("")})), Scalar::f32),
      "nan"));
  EXPECT_TRUE(mentions(refusal(npy("|O", "False", "(1,)", "pickle"), Scalar::f32), "dtype"));
  EXPECT_TRUE(mentions(refusal(npy("<f4", "False", "(9999999999, 9999999999)", ""), Scalar::f32),
                       "too large"));
  EXPECT_TRUE(
      mentions(refusal(npy("<f4", "False", "(2,)", "abcd"), Scalar::f32), "needs 2 values"));
}

TEST(Npy, Fuzz) {
  const auto file = npy("<i2", "True", "(2, 2)", packed(Scalar::i16, {1, 2, 3, 4}));
  for (const char* alphabet : {"", "(),09-':<>fiu1248"}) {
    fuzz(file, alphabet, 10000,
         [](const std::string& text) { return decode_npy(text, Scalar::f32); });
  }
}

TEST(Consensus, TrustsNeitherTheFirstNorAnIncompleteMajority) {
  EXPECT_EQ(find_consensus({{1}, {2}}), 1);
  EXPECT_EQ(find_consensus({{1}, {1}}), std::nullopt);
  EXPECT_EQ(find_consensus({{.votes = 1, .share_undone = 0.5}, {1}}), 1);
  EXPECT_EQ(find_consensus({{.votes = 1, .share_undone = 0.01}, {1}}), std::nullopt);
  EXPECT_EQ(find_consensus({{.votes = 2, .share_undone = 0.5}, {1}}), std::nullopt);
}

TEST(Ranking, TiesTheAlikeAndNeverAVariantFivePercentSlower) {
  const auto row = [](double ns, double half_width, bool verified = true) {
    return Summary{.outcome = Outcome::measured,
                   .median_ns = ns,
                   .interval = Interval{ns - half_width, ns + half_width},
                   .resolution_ns = 32,
                   .verified = verified};
  };
  const Ranking ranking = rank({{.outcome = Outcome::failed},
                                row(10500, 2000),
                                row(10100, 32),
                                row(10000, 32),
                                row(10300, 32),
                                row(5000, 32, false)},
                               {0, 1, 2, 3, 4, 5});
  EXPECT_TRUE(holds(ranking.order, {3, 2, 4, 1, 5, 0}));
  EXPECT_TRUE(holds(ranking.tied, {3, 2}));
  EXPECT_TRUE(holds(ranking.undecided, {1}));

  Summary best = row(10000, 3000);
  Summary always_slower = row(11000, 3000);
  best.repetitions = {{8000}, {10000}, {10100}};
  always_slower.repetitions = {{9000}, {11000}, {11100}};
  EXPECT_TRUE(holds(rank({best, always_slower}, {0, 1}).undecided, {}));
}

TEST(Ranking, NeitherACoarseTickNorAnotherTimerMakesATieOrAWinner) {
  const auto row = [](double ns, double tick_ns, Timer timer = Timer::kernel) {
    return Summary{.point = {.timer = timer},
                   .outcome = Outcome::measured,
                   .median_ns = ns,
                   .interval = Interval{ns - tick_ns, ns + tick_ns},
                   .resolution_ns = tick_ns};
  };
  EXPECT_TRUE(holds(rank({row(2048, 32), row(3072, 32)}, {0, 1}).undecided, {}));
  EXPECT_TRUE(holds(rank({row(2048, 1024), row(2048, 1024), row(3072, 1024)}, {0, 1, 2}).undecided,
                    {1, 2}));
  EXPECT_TRUE(holds(rank({row(20480, 1024), row(21504, 1024)}, {0, 1}).tied, {0, 1}));
  EXPECT_TRUE(holds(rank({row(2048, 32), row(4096, 32, Timer::event)}, {0, 1}).undecided, {1}));
}

}  // namespace
}  // namespace launchbench::tune
