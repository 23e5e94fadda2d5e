#pragma once

#include <memory>
#include <optional>

#include "run/executor.hpp"
#include "run/worker_process.hpp"

namespace launchbench {

/// Runs cases in workers, so that a crash or a hang costs one case. It makes no CUDA call, and no
/// worker outlives it.
class Supervisor : public Executor {
 public:
  ~Supervisor() override;

  std::string run(const Plan& plan, const Observer& observer) override;
  std::vector<Device> devices(bool check_code) override;

 private:
  std::string run_repetitions(const Plan& plan, const Observer& observer);
  Reply run_case(const Request& request, Seconds timeout, const Observer& observer);
  void start_worker(const Request& first);
  void let_worker_go();
  void await_leaver();

  std::unique_ptr<WorkerProcess> worker_;  ///< Kept for as long as it is fit for the next case.
  std::unique_ptr<WorkerProcess> leaver_;  ///< The one before it, while that ends.
  bool can_overlap_workers_{true};
  std::string key_;
  std::size_t group_{0};
  /// The one that listed the GPUs. While it lives the driver stays started, which saves each later
  /// worker a third of its own start. It has no context.
  std::optional<WorkerProcess> lister_;
  std::vector<Device> listed_;
};

/// The order of one repetition: by stage and group, shuffled within them, and never the same as
/// the repetition before where another order exists.
std::vector<std::size_t> running_order(const std::vector<Case>& cases, std::uint64_t seed,
                                       const std::vector<std::size_t>& previous);

}  // namespace launchbench
