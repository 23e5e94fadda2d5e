#include "trace/nsight.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "os/process.hpp"
#include "output/csv.hpp"
#include "run/plan_file.hpp"

namespace launchbench {
namespace {

constexpr double tolerance_ns = 100;
constexpr double tolerance_share = 0.02;
constexpr Seconds export_limit{1800};

// The last in sorted order, which is the newest version.
std::optional<fs::path> newest_match(const std::string& pattern) {
  glob_t found{};
  std::optional<fs::path> path;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) path = found.gl_pathv[found.gl_pathc - 1];
  globfree(&found);
  return path;
}

std::string last_lines(const std::string& output) {
  constexpr std::size_t kept = 1500;
  return std::string{trim(output.substr(output.size() - std::min(output.size(), kept)))};
}

void record_trace(const fs::path& nsys, const Plan& plan, const fs::path& folder,
                  const fs::path& scratch) {
  save_plan(plan, scratch / "plan.json");
  const Seconds limit = export_limit + Seconds{plan.timeout_s} * plan.cases.size();
  // Run from the folder, since nsys would expand a % in its path.
  const Finished run =
      run_to_end({.arguments = {nsys, "profile", "--trace=cuda,nvtx", "--sample=none",
                                "--cpuctxsw=none", "--cuda-graph-trace=node", "--output=trace",
                                own_executable(), plan_command, scratch / "plan.json"},
                  .environment = {"TMPDIR=" + scratch.string()},
                  .folder = folder},
                 limit);
  if (!fs::exists(folder / "trace.nsys-rep") && fs::exists(folder / "trace.qdstrm")) {
    throw std::runtime_error{fmt::format(
        "nsys left only {}, because its importer did not run. That usually lacks libdw.so.1: "
        "install libdw1 (Debian, Ubuntu) or elfutils-libs, or import the file in Nsight Systems",
        (folder / "trace.qdstrm").string())};
  }
  if (!run.succeeded || !fs::exists(folder / "trace.nsys-rep")) {
    throw std::runtime_error{"the run under nsys failed:\n" + last_lines(run.output)};
  }
}

std::string kernel_summary(const fs::path& nsys, const fs::path& folder, const fs::path& scratch) {
  const Finished stats =
      run_to_end({.arguments = {nsys, "stats", "--report=nvtx_kern_sum", "--format=csv",
                                "--timeunit=ns", "--sqlite=trace.sqlite", "--output=stats",
                                fs::absolute(folder / "trace.nsys-rep")},
                  .folder = scratch},
                 export_limit);
  const fs::path table = scratch / "stats_nvtx_kern_sum.csv";
  if (!stats.succeeded || !fs::exists(table)) {
    throw std::runtime_error{"nsys stats failed:\n" + last_lines(stats.output)};
  }
  return read_file(table, std::size_t{1} << 30U);
}

void cross_check(const std::vector<const Summary*>& rows,
                 const std::map<std::string, NsightTime>& theirs, const fs::path& file,
                 Console& console) {
  Table table{{{"case", true}, {"ours"}, {"nsys"}, {"difference"}, {"agrees"}}};
  std::ostringstream csv;
  write_csv_row(csv, {"name", "ours_ns", "nsys_ns", "difference_ns", "difference_percent",
                      "kernels", "agrees"});
  for (const Summary* row : rows) {
    const auto found = theirs.find(row->name);
    if (found == theirs.end()) {
      write_csv_row(csv, {row->name, plain_number(row->median_ns), "", "", "", "0", ""});
      table.add({row->name, format_duration(row->median_ns), "no kernel"}, Style::warning);
      continue;
    }
    const auto [ns, kernels] = found->second;
    // Nsight Systems adds up the kernels, and so has no gaps either.
    const double ours_ns =
        row->metrics.contains("busy_ns") ? row->metrics.at("busy_ns") : row->median_ns;
    const double difference = ours_ns - ns;
    const bool agrees = std::abs(difference) <= std::max(tolerance_ns, tolerance_share * ns);
    write_csv_row(csv, {row->name, plain_number(ours_ns), plain_number(ns),
                        plain_number(difference), plain_number(100 * difference / ns),
                        plain_number(kernels), agrees ? "true" : "false"});
    table.add({replace_all(row->name, "/timer:kernel", ""), format_duration(ours_ns),
               format_duration(ns), format_duration(difference), agrees ? "yes" : "no"},
              agrees ? Style::plain : Style::warning);
  }
  write_file(file, csv.str());
  console.line();
  if (rows.empty()) {
    console.line("No selected case uses the kernel timer, so there is nothing to cross-check.");
    return;
  }
  console.line("Against Nsight Systems; to agree is to be within 0.1 µs or 2%", Style::bold);
  table.print(console);
}

}  // namespace

fs::path find_nsys(const std::string& given) {
  if (!given.empty()) {
    if (is_executable(given)) return fs::absolute(given);
    throw UsageError{fmt::format("--nsys {} is not a program", given)};
  }
  if (const auto found = find_on_path("nsys")) return *found;
  std::vector<std::string> patterns;
  for (const fs::path& toolkit : toolkit_folders()) {
    patterns.push_back(toolkit / "bin/nsys");
    patterns.push_back(toolkit / "nsight-systems*/bin/nsys");
    patterns.push_back(toolkit / "nsight-compute*/host/target-linux-*/nsys");
  }
  patterns.emplace_back("/opt/nvidia/nsight-systems*/*/bin/nsys");
  patterns.emplace_back("/opt/nvidia/nsight-compute/*/host/target-linux-*/nsys");
  for (const auto& pattern : patterns) {
    if (const auto found = newest_match(pattern); found && is_executable(*found)) return *found;
  }
  throw UsageError{
      "cannot find nsys on PATH, in the toolkit or in Nsight Compute. Install Nsight Systems, name "
      "it with --nsys, or get a timeline without it from 'run --trace FILE'"};
}

std::map<std::string, NsightTime> parse_kernel_summary(const std::string& csv) {
  const auto lines = split(csv, '\n');
  const auto header = parse_csv_row(lines.front());
  struct Totals {
    double launches, kernels, total_ns, median_ns;
  };
  std::map<std::string, Totals> totals;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const auto cells = parse_csv_row(lines[i]);
    const auto cell = [&](std::string_view heading) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(header, heading) - header.begin());
      if (column >= cells.size()) {
        throw std::runtime_error{fmt::format("nsys stats gave no column '{}'", heading)};
      }
      return cells[column];
    };
    if (cells.size() != header.size()) continue;
    // The range's text may follow its domain's name.
    const std::string range = cell("NVTX Range");
    const auto prefix = range.find(launch_range_prefix);
    if (prefix == std::string::npos) continue;
    const auto number = [&](std::string_view heading) {
      return parse_real(cell(heading)).value_or(0);
    };
    Totals& sum = totals[range.substr(prefix + launch_range_prefix.size())];
    sum = {number("NVTX Inst"), sum.kernels + number("Kern Inst"),
           sum.total_ns + number("Total Time (ns)"), number("Med (ns)")};
  }
  std::map<std::string, NsightTime> times;
  for (const auto& [name, sum] : totals) {
    if (sum.launches <= 0 || sum.total_ns <= 0) continue;
    times[name] = {sum.kernels == sum.launches ? sum.median_ns : sum.total_ns / sum.launches,
                   sum.kernels / sum.launches};
  }
  return times;
}

void profile_with_nsys(const fs::path& nsys, const Plan& plan, const FinishedRun& run,
                       Console& console) {
  const TemporaryFolder scratch;
  record_trace(nsys, plan, run.folder, scratch.path());
  std::vector<const Summary*> rows;
  for (const Summary& row : run.results.rows) {
    if (row.measured() && row.point.timer == Timer::kernel) rows.push_back(&row);
  }
  const std::string summary = rows.empty() ? "" : kernel_summary(nsys, run.folder, scratch.path());
  cross_check(rows, parse_kernel_summary(summary), run.folder / "crosscheck.csv", console);
  console.line("Open the trace with: nsys-ui " + (run.folder / "trace.nsys-rep").string());
}

}  // namespace launchbench
