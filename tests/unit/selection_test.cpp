#include "core/selection.hpp"

#include "core/text.hpp"
#include "core/values.hpp"
#include "run/supervisor.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

std::vector<std::string> selected(const Selection& selection) {
  const std::vector<Family> families{
      {{.name = "a/sizes",
        .axes = {numbers("n", "1,2,4").quick("2"), choices("mode", "x,y")},
        .where =
            [](const Point& point) { return point.is("mode", "x") || point.number("n") == 4; }}},
      {{.name = "b/blocks",
        .axes = {shapes("block", "32x8")},
        .timers = {Timer::event, Timer::host}}}};
  std::vector<std::string> names;
  for (const Case& subject : select_cases(families, {"plain/8"}, selection))
    names.push_back(subject.name);
  return names;
}

TEST(Values, ExpandsEveryForm) {
  EXPECT_TRUE(holds(parse_values("32:128:+32"), {"32", "64", "96", "128"}));
  EXPECT_TRUE(holds(parse_values("1Ki:4Ki:*2, 2Ki ,1M"), {"1024", "2048", "4096", "1000000"}));
  EXPECT_TRUE(holds(parse_values("spin,32x8,0.5,ns::k"), {"spin", "32x8", "0.5", "ns::k"}));
  EXPECT_TRUE(
      holds(parse_values("9223372036854775806:9223372036854775807:+5"), {"9223372036854775806"}));
}

TEST(Values, RefusesWithTheCause) {
  for (const auto& [text, cause] :
       std::vector<std::pair<const char*, const char*>>{{"1,,2", "empty"},
                                                        {"1:8", "FIRST:LAST"},
                                                        {"8:1:+1", "starts after"},
                                                        {"1:8:+0", "step"},
                                                        {"0:8:*2", "factor"},
                                                        {"1:8:*1", "factor"},
                                                        {"99999999999999999999", "overflows"},
                                                        {"9000000000Gi", "overflows"},
                                                        {"a/b", "slash"},
                                                        {"1:1000000:+1", "1000000 cases"}}) {
    EXPECT_TRUE(mentions(refusal_of([input = text] { return parse_values(input); }), cause))
        << text;
  }
}

TEST(Values, RangesHaveTheirArithmeticLengthAndSurviveRewriting) {
  std::mt19937 random{2};
  for (int round = 0; round < 300; ++round) {
    const auto first = random() % 1000;
    const auto last = first + random() % 1000;
    const auto step = 1 + random() % 50;
    const auto values = parse_values(std::to_string(first) + ":" + std::to_string(last) + ":+" +
                                     std::to_string(step));
    EXPECT_EQ(values.size(), (last - first) / step + 1);
    EXPECT_EQ(parse_values(join(values, ",")), values);
  }
}

TEST(Values, Fuzz) {
  fuzz("n=32:64:+32,1Ki:64Mi:*2,32x8,spin", "019:+*,xKMi=- ", 5000,
       [](const std::string& text) { return parse_axes({text}); });
}

TEST(Selection, FiltersTheNamesThatTheAxesGive) {
  EXPECT_EQ(selected({}).size(), 7);
  EXPECT_TRUE(holds(selected({.filter = "mode:y"}), {"a/sizes/n:4/mode:y/timer:kernel"}));
  EXPECT_TRUE(holds(selected({.filter = "-timer"}), {"plain/8"}));
  EXPECT_TRUE(holds(selected({.filter = R"(n:\d\d/)", .axes = {"n=7,12"}}),
                    {"a/sizes/n:12/mode:x/timer:kernel"}));
  EXPECT_TRUE(
      holds(selected({.filter = "^a", .quick = true}), {"a/sizes/n:2/mode:x/timer:kernel"}));
  EXPECT_EQ(selected({.filter = "n:1/", .quick = true}).size(), 1);
}

TEST(Selection, ChecksValuesOnlyWhereTheyAreUsed) {
  const auto refusal = [](const Selection& selection) {
    return refusal_of([&] { return selected(selection); });
  };
  EXPECT_TRUE(mentions(refusal({.axes = {"n=0"}}), "from 1 to"));
  EXPECT_TRUE(mentions(refusal({.axes = {"n=big"}}), "not 'big'"));
  EXPECT_TRUE(mentions(refusal({.axes = {"mode=z"}}), "one of x, y"));
  EXPECT_TRUE(mentions(refusal({.axes = {"block=0x8"}}), "a shape"));
  EXPECT_TRUE(mentions(refusal({.filter = "^b", .axes = {"n=1"}}), "their axes are: block"));
  EXPECT_TRUE(mentions(refusal({.filter = "("}), "not a valid regular expression"));
  EXPECT_TRUE(mentions(refusal({.filter = "a{999}{999}"}), "too large"));
  EXPECT_TRUE(mentions(refusal({.axes = {"block=1:60000:+1"}}), "120005 cases"));
}

TEST(RunningOrder, GivesAFamilyItsOwnWorkerOnce) {
  std::vector<Case> cases;
  for (const Timer timer : {Timer::event, Timer::kernel, Timer::host}) {
    cases.push_back(make_case("a/b", {.timer = timer}, Needs::own_worker));
    cases.push_back(make_case("a/c", {.timer = timer}, Needs::gpu));
    cases.push_back(make_case("a/d", {.timer = timer}, Needs::own_worker));
  }
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    std::vector<std::string_view> keys;
    for (const auto i : running_order(cases, seed, {})) keys.push_back(cases[i].worker_key());
    EXPECT_EQ(keys,
              (std::vector<std::string_view>{"", "", "", "", "", "a/b", "a/b", "a/d", "a/d"}));
  }
}

TEST(RunningOrder, KeepsCuptiLastAndGroupsTogether) {
  std::vector<Case> cases(24);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    cases[i] = {.stage = i % 2 == 0 ? Stage::cupti : Stage::gpu, .group = i % 3};
  }
  const auto order = running_order(cases, 1, {});
  for (std::size_t place = 0; place < order.size(); ++place) {
    EXPECT_EQ(cases[order[place]].stage, place < 12 ? Stage::gpu : Stage::cupti);
    EXPECT_EQ(cases[order[place]].group, cases[order[place / 4 * 4]].group);
  }
  EXPECT_EQ(running_order(cases, 1, {}), order);
  EXPECT_NE(running_order(cases, 1, order), order);
}

}  // namespace
}  // namespace launchbench
