#include "capture/capturing.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "advise/injected_program.hpp"
#include "advise/recordings.hpp"
#include "core/demangle.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "record/capture.hpp"

namespace launchbench::capturing {
namespace {

constexpr std::size_t most_kernels_shown = 40;
constexpr std::size_t longest_pattern = 16'384;

void require_pattern(const std::string& pattern) {
  if (pattern.empty() || pattern.size() > longest_pattern)
    throw UsageError{fmt::format("--kernel takes 1 to {} bytes", longest_pattern)};
  regex_t compiled{};
  const int error = regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB);
  if (error == 0) {
    regfree(&compiled);
    return;
  }
  std::array<char, 128> cause{};
  regerror(error, &compiled, cause.data(), cause.size());
  throw UsageError{
      fmt::format("--kernel '{}' is no regular expression: {}", shorten(pattern), cause.data())};
}

// Beside the capture, so that one rename makes that complete.
class WorkFolder {
 public:
  explicit WorkFolder(const fs::path& out) : path_{out.string() + ".part-XXXXXX"} {
    std::error_code ignored;
    fs::create_directories(out.parent_path(), ignored);
    if (mkdtemp(path_.data()) == nullptr)
      throw UsageError{fmt::format("cannot write beside {}: {}", out.string(),
                                   std::generic_category().message(errno))};
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Those of all processes together. Nothing if none left any.
std::optional<record::Sightings> sightings_in(const fs::path& work) {
  std::optional<record::Sightings> all;
  for (const fs::path& folder : fs::directory_iterator{work}) {
    if (!fs::exists(folder / record::sightings_file)) continue;
    const auto own = advise::read_json(folder / record::sightings_file).get<record::Sightings>();
    record::Sightings& sum = all ? *all : all.emplace();
    sum.kernels.insert(sum.kernels.end(), own.kernels.begin(), own.kernels.end());
    sum.matches = std::max(sum.matches, own.matches);
    sum.matches_in_a_graph |= own.matches_in_a_graph;
    sum.replays_graphs |= own.replays_graphs;
    if (sum.refusal.empty()) sum.refusal = own.refusal;
  }
  return all;
}

std::string name_of(const std::string& symbol) {
  const std::string name = replace_all(demangle(symbol), "(anonymous namespace)::", "");
  return shorten(name.starts_with("void ") ? name.substr(5) : name, 200);
}

std::string why_not(const record::Sightings& seen, const Options& options) {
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

void explain(const std::optional<record::Sightings>& seen, const Options& options,
             Console& console) {
  const std::string cause = seen ? why_not(*seen, options)
                                 : "the program did not start CUDA, or nothing could be written.";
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
  const auto capture = Json::parse(read_file(out / record::manifest_file, std::size_t{64} << 20U))
                           .at("launch")
                           .get<record::Capture>();
  double bytes = 0;
  for (const record::Memory& each : capture.allocations) bytes += static_cast<double>(each.bytes);
  console.paragraph(fmt::format(
      "launchbench capture: took {}, a grid of {} and a block of {}, with {:.1f} MiB in {}.",
      name_of(capture.symbol), format_shape(capture.grid), format_shape(capture.block),
      bytes / (1U << 20U), counted(capture.allocations.size(), "allocation")));
  console.line(printable("To time it: launchbench tune --capture " + quoted_for_shell(as_given)));
}

}  // namespace

int run_and_capture(const Options& options, const std::string& out, Console& console) {
  if (options.command.empty())
    throw UsageError{"capture takes '-- PROGRAM ARGUMENTS' after its options"};
  require_pattern(options.kernel);
  const auto most_bytes = parse_integer(options.most_bytes).value_or(0);
  if (most_bytes <= 0)
    throw UsageError{
        fmt::format("--max-bytes takes a size such as 8Gi, not '{}'", shorten(options.most_bytes))};
  const fs::path folder = (fs::weakly_canonical(fs::absolute(out)) / "").parent_path();
  if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder)))
    throw UsageError{out + " is not an empty folder; choose another --out"};

  const WorkFolder work{folder};
  const record::CaptureOrders orders{folder,
                                     work.path(),
                                     options.kernel,
                                     options.skip,
                                     static_cast<std::uint64_t>(most_bytes),
                                     advise::cupti_paths()};
  ForegroundProgram program =
      advise::start_injected(options.command, record::capture_variable, dump(orders));
  const int status = program.exit_status(true).value_or(1);
  // The program may have closed a pipe that we share with it.
  std::signal(SIGPIPE, SIG_IGN);
  if (fs::exists(folder / record::manifest_file)) {
    describe(folder, out, console);
    return status;
  }
  explain(sightings_in(work.path()), options, console);
  return status != 0 ? status : 1;
}

}  // namespace launchbench::capturing
