#include "run/supervisor.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

#include "os/errors.hpp"
#include "run/worker_process.hpp"

namespace launchbench {
namespace {

// Keeps one worker for as long as it is fit for the next case.
class Crew {
 public:
  Reply run(const Request& request, Seconds timeout, const Observer& observer) {
    if (request.subject.company() != company_) dismiss();
    company_ = request.subject.company();
    if (!worker_) worker_.emplace();
    Reply reply = worker_->ask(request, timeout, [&](const Reply& seen) {
      if (observer.on_device && !seen.devices.empty()) observer.on_device(seen.devices.front());
    });
    if (reply.retire) dismiss();
    return reply;
  }

  void dismiss() {
    if (worker_) worker_->dismiss();
    worker_.reset();
  }

 private:
  std::optional<WorkerProcess> worker_;
  std::string company_;
};

}  // namespace

std::vector<std::size_t> running_order(const std::vector<Case>& cases, std::uint64_t seed,
                                       const std::vector<std::size_t>& previous) {
  std::vector<std::size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 generator{seed};
  constexpr int attempts = 32;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    std::ranges::shuffle(order, generator);
    std::map<std::size_t, std::size_t> group_rank;
    for (const std::size_t index : order) group_rank.emplace(cases[index].group, group_rank.size());
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
      const Case& subject = cases[index];
      const auto apart = subject.stage == Stage::own_worker ? subject.company() : "";
      return std::tuple{subject.stage, apart, group_rank[subject.group]};
    });
    if (order != previous) break;
  }
  return order;
}

std::string supervise(const Plan& plan, const Observer& observer) {
  std::string gpu_problem;
  std::vector<bool> given_up(plan.cases.size(), false);
  std::vector<std::size_t> order;
  Crew crew;
  for (int repetition = 0; repetition < plan.repetitions; ++repetition) {
    Settings settings = plan.settings;
    settings.seed = plan.settings.seed * 1000 + static_cast<std::uint64_t>(repetition);
    order = running_order(plan.cases, settings.seed, order);
    for (const std::size_t index : order) {
      const Case& subject = plan.cases[index];
      const bool runs = !given_up[index] && (gpu_problem.empty() || !subject.needs_gpu()) &&
                        (!observer.wanted || observer.wanted(index, repetition));
      if (runs) {
        Reply reply =
            crew.run({.subject = subject, .settings = settings}, Seconds{plan.timeout_s}, observer);
        given_up[index] = reply.record.outcome != Outcome::measured;
        if (!reply.gpu_problem.empty()) {
          gpu_problem = reply.gpu_problem;
        } else if (observer.on_finished) {
          observer.on_finished(index, repetition, reply);
        }
      }
      if (observer.on_step) observer.on_step(runs);
    }
    crew.dismiss();
  }
  return gpu_problem;
}

std::vector<std::vector<Record>> collect(const Plan& plan) {
  std::vector<std::vector<Record>> records(plan.cases.size());
  const std::string gpu_problem =
      supervise(plan, {.on_finished = [&](std::size_t index, int, Reply& reply) {
                  records[index].push_back(std::move(reply.record));
                }});
  if (!gpu_problem.empty()) throw NoGpu{gpu_problem};
  return records;
}

}  // namespace launchbench
