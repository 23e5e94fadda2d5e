#include "base/pattern.hpp"

#include <regex.h>

#include <array>

#include "support.hpp"

namespace launchbench {
namespace {

std::string times(std::size_t count, const std::string& text) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string fault_in(const std::string& expression) {
  try {
    const Pattern pattern{expression};
  } catch (const std::invalid_argument& fault) {
    return fault.what();
  }
  return "none";
}

// Each of these takes libc, or a matcher that backtracks, hours or all memory.
TEST(Pattern, NoExpressionTakesExponentialTime) {
  const std::string name = times(200, "a");
  for (const std::string& hard :
       {times(40, "(^|$)*"), times(60, R"((\b|\B))"), "a" + times(60, "+"),
        times(60, "(") + "a" + times(60, ")+"), times(1, "(^|$|a?){60}*"), times(1, "(a|aa)*")}) {
    const Pattern pattern{hard + "x"};
    EXPECT_FALSE(pattern.is_found_in(name)) << hard;
    EXPECT_TRUE(pattern.is_found_in(name + "x")) << hard;
  }
}

TEST(Pattern, RefusesWhatHasNoBound) {
  EXPECT_TRUE(mentions(fault_in(R"((.*)(.*)\1\2)"), "back-references"));
  EXPECT_TRUE(mentions(fault_in("(?=(?=a))"), "nothing stands before ?"));
  for (const std::string& large : {times(9, "a{9}{9}") + "{999}", times(3, "(a?){5000}"),
                                   times(300, "(a)"), times(5000, "a."), times(1, "a{9999999999}")})
    EXPECT_TRUE(mentions(fault_in(large), "too large")) << large;
  EXPECT_EQ(fault_in("a{10000}"), "none");
  // A whole symbol can be this long.
  EXPECT_TRUE(Pattern{times(16'000, "a")}.is_found_in(times(16'001, "a")));
}

TEST(Pattern, AgreesWithLibcOnOrdinaryExpressions) {
  const std::array parts{"a", "b",  "a",    "-",           ".",   "(",     ")",    "(",
                         ")", "|",  "*",    "+",           "?",   "^",     "$",    "[",
                         "]", "[^", "[ab]", "[[:alpha:]]", "{2}", "{1,2}", "{,2}", "{1,}",
                         "{", "}",  "\\",   "\\b",         "\\w", "\\<",   "\\>",  "\\."};
  std::mt19937 random{1};
  int compared = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string expression;
    for (auto count = 1 + random() % 6; count > 0; --count)
      expression += parts.at(random() % parts.size());
    regex_t theirs{};
    const bool is_valid = regcomp(&theirs, expression.c_str(), REG_EXTENDED | REG_NOSUB) == 0;
    EXPECT_EQ(fault_in(expression) == "none", is_valid) << expression;
    if (!is_valid) continue;
    const Pattern ours{expression};
    for (const char* text : {"", "a", "ab", "b-a", "aab.", "]\\b", "ba aa"}) {
      const bool is_found = regexec(&theirs, text, 0, nullptr, 0) == 0;
      EXPECT_EQ(ours.is_found_in(text), is_found) << expression << " in " << text;
    }
    regfree(&theirs);
    ++compared;
  }
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace launchbench
