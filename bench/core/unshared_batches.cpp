#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

// A longer sample hardly feels the empty caches of a new core.
constexpr std::chrono::milliseconds longest_sample_warmed_up{1};

}  // namespace

bool UnsharedBatches::prepare_for_a_batch() {
  if (aside_ >= spare_) return !finder_.is_on_a_shared_core();
  const std::size_t moves_before = finder_.moves();
  const bool has_found_one = finder_.find_an_unshared_core();
  // The first sample on a new core would pass for one of the call's rare delays.
  if (finder_.moves() != moves_before && sample_length_ <= longest_sample_warmed_up) {
    std::vector<double> discarded;
    take_(1, discarded);
  }
  return has_found_one;
}

void UnsharedBatches::take(std::size_t count, std::vector<double>& samples) {
  const std::size_t earlier = samples.size();
  while (true) {
    const auto search_start = finder_.now();
    const bool began_unshared = prepare_for_a_batch();
    const auto batch_start = finder_.now();
    aside_ += batch_start - search_start;

    take_(count, samples);
    const Seconds batch_length = finder_.now() - batch_start;
    const bool was_unshared = began_unshared && !finder_.is_on_a_shared_core();
    const bool may_gain_by_another_try = began_unshared && aside_ + batch_length < spare_;
    if (was_unshared || !may_gain_by_another_try) {
      kept_ += count;
      if (!was_unshared) kept_though_shared_ += count;
      return;
    }
    aside_ += batch_length;
    samples.resize(earlier);
  }
}

double UnsharedBatches::shared_percent() const {
  return 100 * static_cast<double>(kept_though_shared_) / static_cast<double>(kept_);
}

}  // namespace launchbench
