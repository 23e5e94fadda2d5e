#pragma once

#include "run/executor.hpp"

namespace launchbench {

/// Runs cases in workers, so that a crash or a hang costs one case. It makes no CUDA call, and no
/// worker is left when a call returns or throws.
class Supervisor : public Executor {
 public:
  std::string run(const Plan& plan, const Observer& observer) override;
  std::vector<Device> devices(bool check_code) override;
};

/// The order of one repetition: by stage and group, shuffled within them, and never the same as
/// the repetition before where another order exists.
std::vector<std::size_t> running_order(const std::vector<Case>& cases, std::uint64_t seed,
                                       const std::vector<std::size_t>& previous);

}  // namespace launchbench
