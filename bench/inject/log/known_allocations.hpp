#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <unordered_set>

#include "inject/log/request.hpp"

namespace launchbench::inject {

/// A framework keeps thousands of arrays in a few allocations, and asking the driver about one
/// address takes a tenth of a launch. Any thread may use it.
class KnownAllocations {
 public:
  /// Where the allocation begins that holds `address`; 0 if there is none.
  std::uint64_t start_of(std::uint64_t address) {
    {
      const std::scoped_lock lock{mutex_};
      const auto next = starts_by_end_.upper_bound(address);
      if (next != starts_by_end_.end() && next->second <= address) return next->second;
      if (in_no_allocation_.contains(address)) return 0;
    }
    const auto [start, bytes] = allocation_at(address);
    const std::scoped_lock lock{mutex_};
    if (start != 0) {
      starts_by_end_[start + bytes] = start;
    } else {
      in_no_allocation_.insert(address);
    }
    return start;
  }

  /// For when one may have been made or freed.
  void forget() {
    const std::scoped_lock lock{mutex_};
    starts_by_end_.clear();
    in_no_allocation_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> starts_by_end_;
  // Most launches of a framework hold a few such words: what lay in their padding, or two integers.
  std::unordered_set<std::uint64_t> in_no_allocation_;
};

}  // namespace launchbench::inject
