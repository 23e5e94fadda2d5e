#include "timeline/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "timeline/lines.hpp"
#include "timeline/recording.hpp"

namespace launchbench::timeline {
namespace {

// Several times what a run of a year writes.
constexpr std::size_t most_bytes = std::size_t{1} << 30U;
constexpr std::int64_t largest_extent = std::int64_t{1} << 31U;

void require(bool holds, const char* fault) {
  if (!holds) throw std::invalid_argument{fault};
}

void check_operations(const Timeline& timeline) {
  const auto is_an_operation = [&](Id id) { return id < timeline.operations.size(); };
  for (const Operation& each : timeline.operations) {
    require(is_an_operation(each.family) && std::ranges::all_of(each.nodes, is_an_operation) &&
                std::ranges::all_of(each.conditional_nodes, is_an_operation),
            "an operation is missing");
    for (const Shape& shape : {each.shape.grid, each.shape.block}) {
      require(shape[0] <= largest_extent && shape[1] < 1 << 16 && shape[2] < 1 << 16 &&
                  *std::ranges::min_element(shape) >= 0,
              "a launch has an impossible shape");
    }
  }
  for (const Tick& tick : timeline.ticks) {
    require(tick.start_ns <= tick.end_ns, "a tick ends before it starts");
    require(std::ranges::all_of(tick.tallies, is_an_operation, &Tally::family),
            "an operation is missing");
  }
  for (const NodeTimings& each : timeline.node_timings) {
    require(is_an_operation(each.operation), "an operation is missing");
  }
  require(std::ranges::all_of(timeline.calls, is_an_operation, &Call::operation),
          "an operation is missing");
}

// The last line is whole only if it has its newline.
Timeline read_lines(std::string_view text) {
  Timeline timeline;
  std::size_t number = 0;
  for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
    const std::string_view line = trim(text.substr(0, end));
    if (line.empty()) continue;
    try {
      if (number++ == 0) {
        timeline.process = parse_header(line);
      } else {
        add_piece(line, timeline);
      }
    } catch (const std::exception& error) {
      throw std::invalid_argument{fmt::format("line {}: {}", number, error.what())};
    }
  }
  require(number > 0, "it has no whole line");
  return timeline;
}

bool is_a_timeline(const std::string& name) {
  return name.starts_with("timeline-") && name.ends_with(".jsonl");
}

bool is_stored_by_a_run(const fs::path& path) {
  const std::string name = path.filename();
  return is_a_timeline(name) || (name.starts_with("recording-") && name.ends_with(".json"));
}

}  // namespace

bool holds_timelines(const fs::path& folder) {
  return fs::is_directory(folder) &&
         std::any_of(fs::directory_iterator{folder}, {}, is_stored_by_a_run);
}

std::optional<std::size_t> call_at(const Timeline& timeline, Time start_ns) {
  const auto call = std::ranges::lower_bound(timeline.calls, start_ns, {}, &Call::start_ns);
  if (call == timeline.calls.end() || call->start_ns != start_ns) return std::nullopt;
  return static_cast<std::size_t>(call - timeline.calls.begin());
}

std::span<const Span> spans_of(const Timeline& timeline, const Call& call) {
  return std::ranges::equal_range(timeline.spans, call.start_ns, {}, &Span::call_ns);
}

void check_and_order(Timeline& timeline) {
  if (timeline.sites.empty()) timeline.sites.emplace_back();
  check_operations(timeline);
  for (const Stream& each : timeline.streams)
    require(each.gpu < timeline.gpus.size(), "a GPU is missing");
  for (const Call& each : timeline.calls)
    require(each.stream < timeline.streams.size(), "a stream is missing");
  const auto is_a_site = [&](Id id) { return id < timeline.sites.size(); };
  require(std::ranges::all_of(timeline.details, is_a_site, &Detail::site) &&
              std::ranges::all_of(timeline.samples, is_a_site, &HostSample::site),
          "a site is missing");
  if (timeline.labels.empty()) timeline.labels.emplace_back();
  for (const Detail& each : timeline.details)
    require(each.framework_operator < timeline.labels.size(), "a label is missing");

  std::ranges::stable_sort(timeline.calls, {}, &Call::start_ns);
  std::ranges::stable_sort(timeline.ticks, {}, &Tick::start_ns);
  std::ranges::stable_sort(timeline.samples, {}, &HostSample::at_ns);
  std::ranges::stable_sort(timeline.collections, {}, &Collection::start_ns);
  std::ranges::stable_sort(timeline.timings, {}, &Timing::call_ns);
  std::ranges::stable_sort(timeline.details, {}, &Detail::call_ns);
  const auto lacks_its_call = [&](const auto& note) { return !call_at(timeline, note.call_ns); };
  std::erase_if(timeline.timings, lacks_its_call);
  std::erase_if(timeline.details, lacks_its_call);

  // After a crash, the end is the last that is known.
  Process& process = timeline.process;
  timeline.end_ns = std::max({timeline.end_ns, process.cuda_start_ns, process.start_ns});
  for (const Call& call : timeline.calls) {
    process.start_ns = std::min(process.start_ns, call.start_ns);
    timeline.end_ns = std::max(timeline.end_ns, call.end_ns);
  }
  for (const Tick& tick : timeline.ticks) {
    process.start_ns = std::min(process.start_ns, tick.start_ns);
    timeline.end_ns = std::max({timeline.end_ns, tick.end_ns, tick.last_call_ns});
  }
}

std::vector<StoredTimeline> read_folder(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw UsageError{folder.string() + " is not a folder"};
  std::vector<StoredTimeline> found;
  for (const fs::path& path : fs::directory_iterator{folder}) {
    const std::string name = path.filename();
    if (!is_stored_by_a_run(path)) continue;
    try {
      Timeline timeline =
          is_a_timeline(name) ? read_lines(read_file(path, most_bytes)) : read_recording(path);
      check_and_order(timeline);
      found.push_back({name, std::move(timeline)});
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      throw UsageError{
          fmt::format("{} cannot be used: {}", path.string(), shorten(error.what(), 160))};
    }
  }
  std::ranges::sort(found, {}, [](const StoredTimeline& each) {
    return std::tie(each.timeline.process.rank, each.timeline.process.start_ns, each.file_name);
  });
  return found;
}

}  // namespace launchbench::timeline
