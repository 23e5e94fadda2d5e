#include "run/supervisor.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr int most_unlucky_workers = 6;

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
      const auto apart = subject.stage == Stage::own_worker ? subject.worker_key() : "";
      return std::tuple{subject.stage, apart, group_rank[subject.group]};
    });
    if (order != previous) break;
  }
  return order;
}

Supervisor::~Supervisor() {
  try {
    let_worker_go();
    if (lister_) lister_->dismiss();
    await_leaver();
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): they are killed instead.
  }
}

Reply Supervisor::run_case(const Request& request, Seconds timeout, const Observer& observer) {
  const auto asked = Clock::now();
  if (request.subject.worker_key() != key_ || request.subject.group != group_) let_worker_go();
  group_ = request.subject.group;
  key_ = request.subject.worker_key();
  const bool starts_on_the_gpu = !worker_ && needs_open_session(request.subject);
  if (!worker_) start_worker(request);
  double start_seconds = 0;
  Reply reply = worker_->ask(request, timeout, [&](const Reply& seen) {
    if (starts_on_the_gpu && !seen.finished) start_seconds = seconds_since(asked);
    if (observer.on_device && !seen.devices.empty()) observer.on_device(seen.devices.front());
  });
  reply.start_seconds = start_seconds;
  if (reply.retire) let_worker_go();
  return reply;
}

// Ending a context and making one each take about a tenth of a second, so the two overlap. Nothing
// is measured until the old one has gone.
void Supervisor::start_worker(const Request& first) {
  if (leaver_ && can_overlap_workers_ && needs_open_session(first.subject)) {
    worker_ = std::make_unique<WorkerProcess>();
    // The GPU may take one process at a time, or the old worker may hold all of its memory.
    can_overlap_workers_ = worker_->make_context(first.settings.device);
    if (!can_overlap_workers_) worker_.reset();
  }
  await_leaver();
  if (!worker_) worker_ = std::make_unique<WorkerProcess>();
}

void Supervisor::let_worker_go() {
  if (!worker_) return;
  worker_->let_go();
  leaver_ = std::move(worker_);
}

void Supervisor::await_leaver() {
  if (leaver_) leaver_->dismiss();
  leaver_.reset();
}

std::string Supervisor::run(const Plan& plan, const Observer& observer) {
  try {
    if (!plan.joins_worker) let_worker_go();
    std::string gpu_problem = run_repetitions(plan, observer);
    if (!plan.leaves_worker) {
      let_worker_go();
      await_leaver();
    }
    return gpu_problem;
  } catch (...) {
    worker_.reset();
    leaver_.reset();
    throw;
  }
}

std::string Supervisor::run_repetitions(const Plan& plan, const Observer& observer) {
  std::string gpu_problem;
  std::vector<bool> given_up(plan.cases.size(), false);
  std::vector<std::size_t> order;
  if (!plan.shuffled) {
    order.resize(plan.cases.size());
    std::iota(order.begin(), order.end(), 0);
  }
  for (int repetition = 0; repetition < plan.repetitions; ++repetition) {
    if (repetition > 0) let_worker_go();
    Settings settings = plan.settings;
    settings.seed = plan.settings.seed * 1000 + static_cast<std::uint64_t>(repetition);
    if (plan.shuffled) order = running_order(plan.cases, settings.seed, order);
    for (const std::size_t index : order) {
      const Case& subject = plan.cases[index];
      const bool runs = !given_up[index] && (gpu_problem.empty() || !subject.needs_gpu()) &&
                        (!observer.wanted || observer.wanted(index, repetition));
      if (runs) {
        const Request request{.subject = subject, .settings = settings};
        Reply reply = run_case(request, Seconds{plan.timeout_s}, observer);
        for (int tries = 1; reply.was_unlucky && tries < most_unlucky_workers; ++tries)
          reply = run_case(request, Seconds{plan.timeout_s}, observer);
        given_up[index] = reply.record.outcome != Outcome::measured;
        if (!reply.gpu_problem.empty()) {
          gpu_problem = reply.gpu_problem;
        } else if (observer.on_finished) {
          observer.on_finished(index, repetition, reply);
        }
      }
      if (observer.on_step) observer.on_step(runs);
    }
  }
  return gpu_problem;
}

std::vector<Device> Supervisor::devices(bool check_code) {
  if (!check_code && lister_) return listed_;
  lister_.emplace();
  try {
    listed_ = lister_->list_devices(check_code);
  } catch (...) {
    lister_.reset();
    throw;
  }
  if (check_code) {
    lister_->dismiss();
    lister_.reset();
  }
  return listed_;
}

}  // namespace launchbench
