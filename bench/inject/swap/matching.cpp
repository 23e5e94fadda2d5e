#include "inject/swap/matching.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

namespace launchbench::inject {
namespace {

// A kernel may load this many bytes at once from a pointer that allows it.
constexpr std::uint64_t widest_load_bytes = 16;

bool looks_like_an_address(std::uint64_t word) {
  return word >= std::uint64_t{1} << 44U && word < std::uint64_t{1} << 48U;
}

bool is_as_aligned(std::uint64_t then, std::uint64_t now) {
  return now != 0 && std::countr_zero(now) >= std::countr_zero(then | widest_load_bytes);
}

std::string argument_number(std::size_t parameter) {
  return "argument " + std::to_string(parameter + 1);
}

}  // namespace

LaunchMatcher::LaunchMatcher(const swap_format::Swap& swap)
    : shape_{swap.shape}, parameter_count_{swap.parameters.size()} {
  for (std::size_t index = 0; index < parameter_count_; ++index) {
    const swap_format::Parameter& parameter = swap.parameters[index];
    for (std::size_t offset = 0; offset < parameter.bytes.size(); offset += sizeof(std::uint64_t)) {
      const Word word{index, offset, word_at(parameter.bytes, offset)};
      if (std::ranges::count(parameter.pointer_offsets, offset) > 0) {
        pointers_.push_back(word);
      } else if (parameter.is_fixed) {
        numbers_.push_back(word);
      }
    }
  }
}

// An address differs from run to run, be it one of the host's or what was left in padding. Two
// integers side by side look the same, so the system is asked, but only once for each GiB.
bool LaunchMatcher::is_another_address(const Word& number) {
  if (!looks_like_an_address(number.captured) || !looks_like_an_address(number.now)) return false;
  const std::uint64_t region = number.now >> 30U;
  if (mapped_regions_.contains(region)) return true;
  const std::uint64_t page = number.now - number.now % static_cast<std::uint64_t>(getpagesize());
  if (msync(std::bit_cast<void*>(page), 1, MS_ASYNC) != 0) return false;
  mapped_regions_.insert(region);
  return true;
}

// A kernel that is right with two buffers may be wrong in place.
bool LaunchMatcher::are_pointers_shared_as_captured() const {
  for (auto one = pointers_.begin(); one != pointers_.end(); ++one) {
    for (auto other = pointers_.begin(); other != one; ++other) {
      if ((one->captured == other->captured) != (one->now == other->now)) return false;
    }
  }
  return true;
}

std::string LaunchMatcher::difference_from(const LaunchCall& launch,
                                           const std::vector<ParameterPlace>& places,
                                           const Shape& required_cluster) {
  LaunchShape shape = launch.shape;
  if (shape.cluster == Shape{}) shape.cluster = required_cluster;
  if (shape != shape_ || places.size() != parameter_count_) return "have another shape";
  const auto read = [&](Word& word) {
    word.now = word_at(launch.parameter(word.parameter, places[word.parameter]), word.offset);
  };
  for (Word& number : numbers_) {
    read(number);
    if (number.now != number.captured && !is_another_address(number))
      return "have another value in " + argument_number(number.parameter);
  }
  for (Word& pointer : pointers_) {
    read(pointer);
    if (!is_as_aligned(pointer.captured, pointer.now))
      return "have a null or less aligned pointer in " + argument_number(pointer.parameter);
  }
  if (are_pointers_shared_as_captured()) return {};
  return "pass one buffer twice where the captured one did not, or the reverse";
}

}  // namespace launchbench::inject
