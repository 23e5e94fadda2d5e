#include "program/capturing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/kernel_name.hpp"
#include "base/pattern.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "core/values.hpp"
#include "inject/capture/format.hpp"
#include "os/errors.hpp"
#include "program/capture_folder.hpp"
#include "program/injected_program.hpp"

namespace launchbench::program {
namespace {

constexpr std::size_t most_kernels_shown = 40;
constexpr std::size_t longest_pattern = 16'384;

void require_pattern(const std::string& pattern) {
  if (pattern.empty() || pattern.size() > longest_pattern)
    throw UsageError{fmt::format("--kernel takes 1 to {} bytes", longest_pattern)};
  try {
    const Pattern checked{pattern};
  } catch (const std::invalid_argument& fault) {
    throw UsageError{fmt::format("--kernel '{}' {}", shorten(pattern), fault.what())};
  }
}

// Those of all processes together. Nothing if none left any.
std::optional<capture_format::SearchReport> reports_in(const fs::path& work) {
  std::optional<capture_format::SearchReport> all;
  for (const fs::path& folder : fs::directory_iterator{work}) {
    if (!fs::exists(folder / capture_format::search_report_file)) continue;
    const auto own =
        read_json(folder / capture_format::search_report_file).get<capture_format::SearchReport>();
    capture_format::SearchReport& sum = all ? *all : all.emplace();
    sum.kernels.insert(sum.kernels.end(), own.kernels.begin(), own.kernels.end());
    sum.matches = std::max(sum.matches, own.matches);
    sum.matches_in_a_graph |= own.matches_in_a_graph;
    sum.replays_graphs |= own.replays_graphs;
    if (sum.refusal.empty()) sum.refusal = own.refusal;
  }
  return all;
}

std::string name_of(const std::string& symbol) {
  return shorten(name_with_parameters(symbol), 200);
}

std::string why_not(const capture_format::SearchReport& seen, const CaptureOptions& options) {
  const std::string kernel = fmt::format("'{}'", shorten(options.kernel));
  if (!seen.refusal.empty()) return fmt::format("{} cannot be captured: {}.", kernel, seen.refusal);
  if (seen.matches > 0)
    return fmt::format("{} was seen {}, so give a --skip below that.", kernel,
                       counted(seen.matches, "time"));
  if (seen.matches_in_a_graph)
    return kernel + " is launched only inside a graph; run one step without it, as a warm-up does.";
  return fmt::format("no kernel matches {}.{} {}", kernel,
                     seen.replays_graphs
                         ? " Kernels inside a graph cannot be captured; run one step without it."
                         : "",
                     seen.kernels.empty() ? "None was launched." : "These were launched:");
}

void explain(const std::optional<capture_format::SearchReport>& seen, const CaptureOptions& options,
             Console& console) {
  const std::string cause =
      seen ? why_not(*seen, options)
           : "the program did not start CUDA, or found no driver, or nothing could be written.";
  console.paragraph("launchbench capture: " + cause, Style::warning);
  if (!seen || !cause.ends_with(':')) return;
  std::set<std::string> names;
  for (const std::string& symbol : seen->kernels) names.insert(name_of(symbol));
  std::size_t shown = 0;
  for (const std::string& name : names) {
    if (shown++ < most_kernels_shown) console.line("  " + name);
  }
  if (shown > most_kernels_shown)
    console.line(fmt::format("  and {} more", shown - most_kernels_shown));
}

void describe(const fs::path& out, const std::string& as_given, Console& console) {
  // Addresses and checksums are beyond the numbers that a recording may hold.
  const auto capture =
      Json::parse(read_file(out / capture_format::manifest_file, std::size_t{64} << 20U))
          .at("launch")
          .get<capture_format::Capture>();
  double bytes = 0;
  for (const capture_format::Memory& each : capture.allocations)
    bytes += static_cast<double>(each.bytes);
  console.paragraph(fmt::format(
      "launchbench capture: took {}, a grid of {} and a block of {}, with {:.1f} MiB in {}.",
      name_of(capture.symbol), format_shape(capture.shape.grid), format_shape(capture.shape.block),
      bytes / (1U << 20U), counted(capture.allocations.size(), "allocation")));
  if (!capture.left_out.empty()) {
    console.paragraph(fmt::format("A replay goes without {}.",
                                  join({capture.left_out.begin(), capture.left_out.end()})),
                      Style::warning);
  }
  console.line(printable("To time it: launchbench tune --capture " + quoted_for_shell(as_given)));
}

}  // namespace

int run_and_capture(const CaptureOptions& options, const std::string& out, Console& console) {
  if (options.command.empty())
    throw UsageError{"capture takes '-- PROGRAM ARGUMENTS' after its options"};
  require_pattern(options.kernel);
  const auto most_bytes = parse_integer(options.most_bytes).value_or(0);
  if (most_bytes <= 0)
    throw UsageError{
        fmt::format("--max-bytes takes a size such as 8Gi, not '{}'", shorten(options.most_bytes))};

  const CaptureFolder folder{out};
  const capture_format::CaptureOrders orders{
      folder.path(),
      folder.work(),
      options.kernel,
      options.skip,
      static_cast<std::uint64_t>(most_bytes),
      options.longest_wait_s,
      {{12, toolkit_library("libcupti.so.12")}, {13, toolkit_library("libcupti.so.13")}}};
  ForegroundProgram program = start_with(orders, options.command);
  const int status = program.exit_status(true).value_or(1);
  // The program may have closed a pipe that we share with it.
  std::signal(SIGPIPE, SIG_IGN);
  if (folder.has_capture()) {
    describe(folder.path(), out, console);
    return status;
  }
  explain(reports_in(folder.work()), options, console);
  return status != 0 ? status : 1;
}

}  // namespace launchbench::program
