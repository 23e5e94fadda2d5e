// Takes a host timer's samples on a core that nothing else is using, as far as its time allows.
#pragma once

#include "core/sampler.hpp"
#include "os/core_sharing.hpp"

namespace launchbench {

/// The metric for how many of a record's samples were taken on a shared core all the same.
inline constexpr const char* shared_core_metric = "shared_core_percent";
/// Fewer slow samples than this hardly move a median.
inline constexpr double most_shared_percent = 30;

/// Whether to keep a batch depends on the core alone, so slow samples are not thereby left out.
class UnsharedBatches {
 public:
  /// `spare` is for moving the thread, and for batches that are thrown away.
  UnsharedBatches(CoreFinder& finder, TakeSamples take, Seconds sample_length, Seconds spare)
      : finder_{finder}, take_{std::move(take)}, sample_length_{sample_length}, spare_{spare} {}

  void take(std::size_t count, std::vector<double>& samples);
  /// Of the samples that were kept.
  [[nodiscard]] double shared_percent() const;
  /// What it has used of the spare time. One search may take it beyond that.
  [[nodiscard]] double seconds_aside() const { return aside_.count(); }

 private:
  /// True if the core is unshared afterwards.
  bool prepare_for_a_batch();

  CoreFinder& finder_;
  TakeSamples take_;
  Seconds sample_length_;
  Seconds spare_;
  Seconds aside_{0};
  std::size_t kept_{0};
  std::size_t kept_though_shared_{0};
};

}  // namespace launchbench
