#include "timeline/traces/nsight_trace.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/process.hpp"
#include "timeline/traces/database.hpp"

namespace launchbench::timeline {
namespace {

using Row = Database::Row;

constexpr Seconds longest_export{3600};
constexpr std::size_t most_processes = 4096;
// An export has about this many bytes for each row that is read, which serves to show progress.
constexpr double bytes_for_a_row = 80;

// A global id has the thread in its lowest 24 bits, then the process, and then the machine.
constexpr std::int64_t ids = 1 << 24;

// CUPTI's numbers for copies and for memory.
Direction direction_of(std::int64_t copy_kind) {
  switch (copy_kind) {
    case 1:
    case 3:
    case 11: return Direction::to_device;
    case 2:
    case 4:
    case 12: return Direction::to_host;
    default: return Direction::on_device;
  }
}
constexpr std::int64_t pageable_memory = 0;

// "aten::add, seq = 4, op_id = 7, sizes = [[2], [2]], input_op_ids = [...]" is an operator, as
// torch.autograd.profiler.emit_nvtx writes it.
void describe(std::string_view text, Labels& labels, Activity& range) {
  constexpr std::string_view before_the_shapes = ", sizes = ";
  const std::size_t shapes = text.find(before_the_shapes);
  const std::size_t end = std::min({text.find(", seq = "), text.find(", op_id = "), shapes});
  range.name = labels.of(text.substr(0, end));
  if (end != text.npos) range.kind = ActivityKind::framework_operator;
  if (shapes == text.npos) return;
  const std::string_view rest = text.substr(shapes + before_the_shapes.size());
  range.shapes = labels.of(rest.substr(0, rest.find(", input_op_ids")));
}

class Reader {
 public:
  Reader(const fs::path& path, const ReadingProgress& progress)
      : database_{path},
        progress_{progress},
        expected_rows_{static_cast<double>(fs::file_size(path)) / bytes_for_a_row} {}

  std::vector<TraceEvents> read() {
    read_rows("StringIds", {"id", "value"},
              [&](const Row& row) { strings_.emplace(row.number(0), row.text(1)); });
    read_kernels();
    read_copies();
    read_work("CUPTI_ACTIVITY_KIND_MEMSET", {"bytes"}, [](const Row& row, Labels& /*labels*/) {
      return WorkKind{.kind = CallKind::fill, .bytes = row.number(first_own_column)};
    });
    read_work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {}, [](const Row& /*row*/, Labels& /*labels*/) {
      return WorkKind{.kind = CallKind::graph};
    });
    if (processes_.empty()) refuse();
    read_calls();
    read_ranges();
    const std::map<std::int64_t, Gpu> gpus = read_gpus();

    std::vector<TraceEvents> all;
    for (auto& [id, events] : processes_) {
      events.process.pid = static_cast<std::int32_t>(id % ids);
      events.profiler.name = "Nsight Systems";
      events.gpus = gpus;
      if (database_.is_damaged()) events.notes.push_back(cut_off_note());
      all.push_back(std::move(events));
    }
    return all;
  }

 private:
  static constexpr int first_own_column = 6;

  [[noreturn]] void refuse() {
    if (database_.is_damaged())
      throw UsageError{"it is cut off or damaged before any of the GPU's work; export it again"};
    const char* const cause = database_.has_table("StringIds")
                                  ? "it has no GPU activity"
                                  : "it is an SQLite file, but no export of Nsight Systems";
    throw NoUsableTrace{fmt::format(
        "{}. Record one with nsys profile -t cuda,nvtx --cuda-graph-trace=node --export=sqlite",
        cause)};
  }

  void read_rows(const std::string& table, const std::vector<std::string>& columns,
                 const Database::Visit& visit) {
    database_.for_each_row(table, columns, [&](const Row& row) {
      if (++rows_ % (1U << 14U) == 0)
        progress_(std::min(0.99, static_cast<double>(rows_) / expected_rows_));
      visit(row);
    });
  }

  [[nodiscard]] std::string_view string_at(const Row& row, int column) const {
    const auto found = strings_.find(row.number(column));
    return row.has(column) && found != strings_.end() ? found->second : std::string_view{};
  }

  // `kind_of` reads the columns that are the table's own.
  void read_work(const std::string& table, std::vector<std::string> columns,
                 const std::function<WorkKind(const Row&, Labels&)>& kind_of) {
    columns.insert(columns.begin(),
                   {"start", "end", "correlationId", "deviceId", "streamId", "globalPid"});
    read_rows(table, columns, [&](const Row& row) {
      TraceEvents& events = processes_[row.number(5) / ids];
      if (processes_.size() > most_processes)
        throw UsageError{fmt::format("it is over the limit of {} processes", most_processes)};
      events.add({row.number(0), row.number(1), row.number(2), row.number(3), row.number(4)},
                 kind_of(row, events.labels));
    });
  }

  void read_kernels() {
    read_work("CUPTI_ACTIVITY_KIND_KERNEL",
              {"demangledName", "shortName", "gridX", "gridY", "gridZ", "blockX", "blockY",
               "blockZ", "dynamicSharedMemory", "registersPerThread"},
              [&](const Row& row, Labels& labels) {
                const auto own = [&](int column) { return row.number(first_own_column + column); };
                const int name = first_own_column + (row.has(first_own_column) ? 0 : 1);
                return WorkKind{.name = labels.of(string_at(row, name)),
                                .grid = {own(2), own(3), own(4)},
                                .block = {own(5), own(6), own(7)},
                                .shared_bytes = own(8),
                                .registers = own(9)};
              });
  }

  void read_copies() {
    read_work("CUPTI_ACTIVITY_KIND_MEMCPY", {"bytes", "copyKind", "srcKind", "dstKind"},
              [](const Row& row, Labels& /*labels*/) {
                const Direction direction = direction_of(row.number(first_own_column + 1));
                const int hosts = first_own_column + (direction == Direction::to_device ? 2 : 3);
                return WorkKind{.kind = CallKind::copy,
                                .direction = direction,
                                .bytes = row.number(first_own_column),
                                .is_pageable = direction != Direction::on_device &&
                                               row.has(hosts) &&
                                               row.number(hosts) == pageable_memory};
              });
  }

  // nullptr for a process that gave the GPU no work.
  TraceEvents* process_of(std::int64_t global_thread) {
    const auto found = processes_.find(global_thread / ids);
    return found == processes_.end() ? nullptr : &found->second;
  }

  void read_calls() {
    read_rows("CUPTI_ACTIVITY_KIND_RUNTIME",
              {"start", "end", "correlationId", "globalTid", "nameId"}, [&](const Row& row) {
                TraceEvents* const events = process_of(row.number(3));
                if (events == nullptr) return;
                events->add(TracedCall{row.number(0), row.number(1), row.number(2),
                                       static_cast<ThreadId>(row.number(3) % ids),
                                       events->labels.of(string_at(row, 4))});
              });
  }

  void read_ranges() {
    read_rows("NVTX_EVENTS", {"start", "end", "globalTid", "text", "textId"}, [&](const Row& row) {
      TraceEvents* const events = process_of(row.number(2));
      // A mark has no end.
      if (events == nullptr || !row.has(1)) return;
      Activity range{row.number(0), row.number(1), static_cast<ThreadId>(row.number(2) % ids)};
      describe(row.has(3) ? row.text(3) : string_at(row, 4), events->labels, range);
      events->add(range);
    });
  }

  std::map<std::int64_t, Gpu> read_gpus() {
    std::map<std::int64_t, Gpu> gpus;
    read_rows("TARGET_INFO_GPU", {"id", "name", "smCount"}, [&](const Row& row) {
      gpus[row.number(0)] = {
          .name = std::string{row.text(1)},
          .sm_count = static_cast<int>(std::clamp<std::int64_t>(row.number(2), 0, 1 << 20))};
    });
    return gpus;
  }

  Database database_;
  const ReadingProgress& progress_;
  double expected_rows_;
  std::size_t rows_{0};
  std::unordered_map<std::int64_t, std::string> strings_;
  std::map<std::int64_t, TraceEvents> processes_;
};

}  // namespace

std::vector<TraceEvents> read_nsight_export(const fs::path& path, const ReadingProgress& progress) {
  return Reader{path, progress}.read();
}

void export_nsight_report(const fs::path& report, const fs::path& to) {
  const auto nsys = find_on_path("nsys");
  if (!nsys) {
    throw UsageError{
        "only Nsight Systems can read its own report, and nsys is not on PATH. Where it is, run: "
        "nsys export --type sqlite " +
        quoted_for_shell(report)};
  }
  const Finished finished = run_to_end(
      {.arguments = {*nsys, "export", "--type", "sqlite", "--output", to, fs::absolute(report)}},
      longest_export);
  if (!finished.succeeded || !fs::exists(to))
    throw UsageError{"nsys could not export it: " + shorten(trim(finished.output), 300)};
}

}  // namespace launchbench::timeline
