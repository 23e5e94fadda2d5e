#include <sstream>

#include "core/text.hpp"
#include "output/console_problems.hpp"
#include "output/console_results.hpp"
#include "output/csv.hpp"
#include "output/progress.hpp"
#include "output/table.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

TEST(Text, ScalesDurations) {
  EXPECT_EQ(format_duration(32), "32.00 ns");
  EXPECT_EQ(format_duration(999.97), "1.00 µs");
  EXPECT_EQ(format_duration(100'840), "100.8 µs");
  EXPECT_EQ(format_duration(4.8e10), "48.00 s");
}

Summary row_within(double low_ns, double high_ns) {
  return {.family = "a/b",
          .outcome = Outcome::measured,
          .median_ns = 100,
          .interval = Interval{low_ns, high_ns}};
}

TEST(Console, MarksOnlyIntervalsBeyondFivePercent) {
  Results results;
  results.rows = {row_within(96, 104), row_within(99, 106)};
  std::ostringstream out;
  Console console{out, false};
  print_families(results, console, "");
  EXPECT_TRUE(mentions(out.str(), " 96.00 – 104.0 ns"));
  EXPECT_TRUE(mentions(out.str(), "~99.00 – 106.0 ns"));
}

TEST(Console, CountsProblemsByKind) {
  Results results;
  results.rows = {row_within(96, 104), row_within(90, 101)};
  for (Summary& row : results.rows) row.warnings = {Warning::gpu_shared};
  results.rows[0].metrics["shared_core_percent"] = 10;
  results.rows[1].metrics["shared_core_percent"] = 80;
  for (const char* note : {"a", "b", "c", "d", "e", "e", "no GPU"}) {
    results.rows.push_back({.note = note});
  }
  std::ostringstream out;
  Console console{out, false};
  print_problems(results, console, "no GPU");
  EXPECT_TRUE(out.str().starts_with("  2 skipped: e\n  1 skipped: a\n")) << out.str();
  EXPECT_TRUE(mentions(out.str(), "2 skipped for other reasons"));
  EXPECT_TRUE(mentions(out.str(), "2 gpu_shared: another process"));
  EXPECT_TRUE(mentions(out.str(), "1 timed on a CPU core that other work shared"));
  EXPECT_TRUE(mentions(out.str(), "1 with an interval beyond"));
}

TEST(Csv, KeepsTextAsTextAndNumbersPlain) {
  std::ostringstream out;
  write_csv_row(out, {"=1+1", "-5", "-x", "a,\"b\"", "\xFF"});
  EXPECT_EQ(out.str(), "'=1+1,-5,'-x,\"a,\"\"b\"\"\",\xEF\xBF\xBD\r\n");
  EXPECT_EQ(plain_number(268435456), "268435456");
  EXPECT_EQ(plain_number(0.0000123456), "0.00001235");
}

TEST(Table, FitsTheConsoleAndCannotSteerIt) {
  Table table{{{"name", true}, {"median"}, {"extra", false, true}}};
  table.add({std::string(300, 'n') + "\033[2J", "1.86 µs", "dropped"}, Style::bad);
  std::ostringstream out;
  Console console{out, false};
  table.print(console);
  for (const auto& line : split(out.str(), '\n')) EXPECT_LE(columns(line), console_width);
  EXPECT_TRUE(mentions(out.str(), "…  1.86 µs"));
  EXPECT_FALSE(contains(out.str(), "\033"));
}

TEST(Progress, ShowsTheShareDoneAndTheTimeLeft) {
  EXPECT_EQ(progress_text(1, 3, 75), "[==========>                   ] 1/3, 1 min 15 s left");
}

}  // namespace
}  // namespace launchbench
