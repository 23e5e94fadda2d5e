// A replacement was verified for one launch. This says which others are like it.
#pragma once

#include <set>

#include "inject/launch_call.hpp"
#include "inject/swap/format.hpp"

namespace launchbench::inject {

/// It runs for each launch, and what it costs lessens the gain of a launch-bound step. So it works
/// out beforehand which words to look at. For one thread at a time.
class LaunchMatcher {
 public:
  explicit LaunchMatcher(const swap_format::Swap& swap);

  /// Empty if the launch is like the captured one. Otherwise it completes "launches that ...".
  std::string difference_from(const LaunchCall& launch, const std::vector<ParameterPlace>& places,
                              const Shape& required_cluster);

 private:
  /// Eight bytes of a parameter, or its last few.
  struct Word {
    std::size_t parameter{0};
    std::size_t offset{0};
    std::uint64_t captured{0};
    std::uint64_t now{0};
  };

  [[nodiscard]] bool is_another_address(const Word& number);
  [[nodiscard]] bool are_pointers_shared_as_captured() const;

  LaunchShape shape_;
  std::size_t parameter_count_;
  std::vector<Word> numbers_;  // Those that must not change.
  std::vector<Word> pointers_;
  std::set<std::uint64_t> mapped_regions_;
};

}  // namespace launchbench::inject
