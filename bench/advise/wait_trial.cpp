#include "advise/wait_trial.hpp"

#include <fmt/format.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "inject/log/orders.hpp"
#include "os/clock.hpp"
#include "program/injected_program.hpp"
#include "steps/account.hpp"
#include "timeline/reading.hpp"

namespace launchbench::advise {

// Each row has it, since the file is a list.
constexpr int waits_version = 1;

program::ForegroundProgram start_watched(const Options& options, const fs::path& folder,
                                         const std::string& wait_mode) {
  const auto in_ns = [](std::optional<double> seconds) {
    return static_cast<std::int64_t>(seconds.value_or(0) * 1e9);
  };
  const inject::LogOrders orders{.folder = fs::absolute(folder),
                                 .range = options.range,
                                 .delay_ns = in_ns(options.delay_s),
                                 .duration_ns = in_ns(options.duration_s),
                                 .start_ns = posix_clock_ns(CLOCK_MONOTONIC),
                                 .host = host_name(),
                                 .wait_mode = wait_mode};
  return program::start_with(orders, options.command);
}

void try_waits(const Options& options, const fs::path& folder, Console& console) {
  Table table{{{"wait mode", true}, {"step"}, {"CPU"}}};
  Json rows = Json::array();
  for (const std::string mode : {"spin", "yield", "block"}) {
    fs::create_directories(folder / mode);
    if (start_watched(options, folder / mode, mode).exit_status(true) != 0)
      throw std::runtime_error{"the program failed in wait mode " + mode};
    for (const auto& [name, timeline] : timeline::read_folder(folder / mode)) {
      const steps::RunShape shape = steps::shape_of(timeline);
      if (shape.main_loop() == nullptr) continue;
      // A program that sets its own mode overrides ours.
      if (timeline.gpus.front().blocks_in_waits != (mode == "block")) {
        table.add({mode, "the program sets its own mode", ""});
        continue;
      }
      const double step_ns = shape.ns() / shape.step_count();
      const auto cpu_share = steps::cpu_share_in(timeline, shape.start_ns, shape.end_ns);
      table.add({mode, format_duration(step_ns),
                 cpu_share ? fmt::format("{:.0f}%", 100 * *cpu_share) : ""});
      rows.push_back({{"format_version", waits_version},
                      {"mode", mode},
                      {"step_ns", step_ns},
                      {"cpu_percent", cpu_share ? Json(100 * *cpu_share) : Json(nullptr)}});
    }
  }
  console.line();
  table.print(console);
  write_file(folder / "waits.json", dump(rows));
}

}  // namespace launchbench::advise
