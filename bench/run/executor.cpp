#include "run/executor.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {

std::vector<std::vector<Record>> collect(Executor& executor, const Plan& plan) {
  std::vector<std::vector<Record>> records(plan.cases.size());
  const auto keep = [&](std::size_t index, int, Reply& reply) {
    records[index].push_back(std::move(reply.record));
  };
  const std::string gpu_problem = executor.run(plan, {.on_finished = keep});
  if (!gpu_problem.empty()) throw NoGpu{gpu_problem};
  return records;
}

Device find_device(Executor& executor, int index) {
  std::vector<std::string> valid;
  for (const Device& device : executor.devices(false)) {
    if (device.index == index) return device;
    valid.push_back(fmt::format("{} ({})", device.index, device.name));
  }
  throw UsageError{
      fmt::format("there is no device {}; the valid ones are: {}", index, join(valid))};
}

}  // namespace launchbench
