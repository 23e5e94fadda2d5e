#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "core/build_info.hpp"
#include "core/text.hpp"
#include "output/table.hpp"

namespace launchbench {

ExitCode devices_command(Executor& executor) {
  const auto devices = executor.devices(true);
  Console console = Console::standard();
  for (const Device& device : devices) {
    const auto fact = [&](std::string_view label, const std::string& text) {
      console.line(fmt::format("  {:<20}{}", label, text));
    };
    console.line(fmt::format("{}: {} ({})", device.index, device.name, device.uuid), Style::bold);
    fact("compute capability",
         fmt::format("{}.{}", device.capability / 10, device.capability % 10));
    fact("multiprocessors",
         fmt::format("{} at up to {} MHz", device.sm_count, device.sm_clock_mhz));
    fact("memory", fmt::format("{} MiB, with {} MiB of L2", device.memory_bytes >> 20U,
                               device.l2_bytes >> 20U));
    fact("peak bandwidth",
         device.peak_gb_s > 0 ? fmt::format("{:.0f} GB/s", device.peak_gb_s) : "unknown");
    if (device.tick_ns > 0) fact("timer tick", format_duration(device.tick_ns));
    fact("threads", fmt::format("{} a block, {} a multiprocessor", device.max_threads_per_block,
                                device.max_threads_per_sm));
    fact("shared memory", fmt::format("{} bytes a block", device.max_shared_bytes_per_block));
    fact("driver", fmt::format("{}, for CUDA {}", device.driver, device.driver_cuda));
    fact("code in this binary",
         fmt::format("{} (built for {})", device.problem.empty() ? "yes" : "no",
                     build_info().architectures));
    console.paragraph(device.problem, Style::bad, 2);
  }
  const auto usable = [](const Device& device) { return device.problem.empty(); };
  return std::ranges::any_of(devices, usable) ? exit_ok : exit_no_gpu;
}

}  // namespace launchbench
