#include "tune/job/expression.hpp"

#include "support.hpp"
#include "tune/job/arguments.hpp"

namespace launchbench::tune {
namespace {

const Scope& names() {
  static const Scope scope{
      {"n", "1000"}, {"block.x", "256"}, {"TILE", "16"}, {"T", "double"}, {"zero", "0"}};
  return scope;
}

std::string value_of(const std::string& text) {
  return to_text(Expression{"--test", text}.number(names()));
}

TEST(Expression, FollowsC) {
  EXPECT_EQ(value_of("2 + 3 * 4 - -1"), "15");
  EXPECT_EQ(value_of("n / block.x"), "3");
  EXPECT_EQ(value_of("0xfF + 1"), "256");
  EXPECT_EQ(value_of("1 << 20 == 1Mi"), "1");
  EXPECT_EQ(value_of("1.0f / 4 + 1e-1 * 0"), "0.25");
  EXPECT_EQ(value_of("n > 10 ? min(n, 7, 9) : 0"), "7");
  EXPECT_EQ(value_of("block.x & block.x - 1 == 0"), "1");
  EXPECT_EQ(value_of("zero != 0 && n % zero == 0 || !zero"), "1");
  EXPECT_EQ(value_of("TILE * sizeof(T) + sizeof(float4)"), "144");
}

TEST(Expression, DividesExactlyInsideCeil) {
  EXPECT_EQ(value_of("ceil(n/block.x)"), "4");
  EXPECT_EQ(value_of("ceil(10/4*2)"), "5");
  EXPECT_EQ(value_of("ceil(9007199254740993/1)"), "9007199254740993");
  std::mt19937_64 random{4};
  for (int round = 0; round < 500; ++round) {
    const auto a = random() >> 2U;
    const auto b = 1 + random() % 5000;
    EXPECT_EQ(value_of("ceil(" + std::to_string(a) + "/" + std::to_string(b) + ")"),
              std::to_string((a + b - 1) / b));
  }
}

TEST(Expression, ReadsShapesInEachSpelling) {
  for (const char* text :
       {"16x4", "TILE x 4", "TILEx4", "TILE, ceil(n/block.x)", "ceil(TILE)xceil(n/256)"}) {
    EXPECT_TRUE(holds((Expression{"--grid", text}.shape(names())), {16, 4, 1})) << text;
  }
}

TEST(Expression, PointsAtTheError) {
  const auto refusal = [](const std::string& text) {
    return refusal_of([&] { return value_of(text); });
  };
  EXPECT_EQ(refusal("n / zero"),
            "--test: division by zero at column 3, with n=1000, zero=0\n  n / zero\n    ^");
  EXPECT_TRUE(mentions(refusal("1 + blok.x"), "unknown name 'blok.x'"));
  EXPECT_TRUE(mentions(refusal("1Gi * 1Gi * 8"), "overflow of a 64-bit integer at column 11"));
  EXPECT_TRUE(mentions(refusal("(-9223372036854775807 - 1) / -1"), "overflow"));
  EXPECT_TRUE(mentions(refusal("ceil(n"), "expected ')'"));
  EXPECT_TRUE(mentions(refusal("T + 1"), "T is 'double', not a number"));
  EXPECT_TRUE(mentions(refusal(std::string(100, '(')), "nested more than 64 deep"));
  EXPECT_TRUE(mentions(refusal(std::string(5000, '1')), "4096 bytes at most"));
  EXPECT_TRUE(mentions(refusal_of([] { return Expression{"--grid", "n/2048"}.shape(names()); }),
                       "0 is not a whole number of 1 or more"));
}

TEST(Expression, Fuzz) {
  fuzz("ceil(n/block.x) x (TILE << 2 > 3 ? 1.5e1 : max(9, n % 7))", "()/x,.9e<>?:-*%&|! n", 20000,
       [](const std::string& text) { return Expression{"--grid", text}.shape(names()); });
}

TEST(Arguments, Fuzz) {
  fuzz("n, float:in[n]=random(0, n), {int:1, out[n*2]}, inout[4]=\"a,b.npy\"", "[]{}(),:=\"n ",
       20000, [](const std::string& text) { return names_in(parse_arguments(text), {}, names()); });
}

}  // namespace
}  // namespace launchbench::tune
