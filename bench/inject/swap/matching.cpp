#include "inject/swap/matching.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory_resource>
#include <set>

namespace launchbench::inject {
namespace {

// A kernel may load this many bytes at once from a pointer that allows it.
constexpr std::uint64_t widest_load_bytes = 16;

// Such a word differs from run to run, be it one of the host's or what was left in padding.
bool looks_like_an_address(std::uint64_t word) {
  return word >= std::uint64_t{1} << 44U && word < std::uint64_t{1} << 48U;
}

// Two integers side by side look the same, so the system is asked, but only once for each GiB.
bool is_mapped(std::uint64_t address) {
  static std::set<std::uint64_t>& known = *new std::set<std::uint64_t>;  // It outlives `exit`.
  const std::uint64_t region = address >> 30U;
  if (known.contains(region)) return true;
  const std::uint64_t page = address - address % static_cast<std::uint64_t>(getpagesize());
  if (msync(std::bit_cast<void*>(page), 1, MS_ASYNC) != 0) return false;
  known.insert(region);
  return true;
}

bool has_the_same_numbers(const swap_format::Parameter& captured,
                          std::span<const std::uint8_t> given) {
  for (std::size_t offset = 0; offset < given.size(); offset += sizeof(std::uint64_t)) {
    const std::uint64_t then = word_at(captured.bytes, offset);
    const std::uint64_t now = word_at(given, offset);
    if (then == now || std::ranges::count(captured.pointer_offsets, offset) > 0) continue;
    if (!looks_like_an_address(then) || !looks_like_an_address(now) || !is_mapped(now))
      return false;
  }
  return true;
}

bool is_as_aligned(std::uint64_t then, std::uint64_t now) {
  return now != 0 && std::countr_zero(now) >= std::countr_zero(then | widest_load_bytes);
}

}  // namespace

std::uint64_t word_at(std::span<const std::uint8_t> parameter, std::size_t offset) {
  std::uint64_t word = 0;
  if (offset < parameter.size())
    std::memcpy(&word, &parameter[offset], std::min(sizeof word, parameter.size() - offset));
  return word;
}

std::string difference_from(const swap_format::Swap& swap, const LaunchCall& launch,
                            const std::vector<ParameterPlace>& places,
                            const Shape& required_cluster) {
  LaunchShape shape = launch.shape;
  if (shape.cluster == Shape{}) shape.cluster = required_cluster;
  if (shape != swap.shape || places.size() != swap.parameters.size()) return "have another shape";
  // This runs for each launch, so it asks for no memory unless there are dozens of pointers.
  std::array<std::byte, 2048> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::pmr::monotonic_buffer_resource memory{room.data(), room.size()};
  std::pmr::vector<std::pair<std::uint64_t, std::uint64_t>> pointers{&memory};
  for (std::size_t i = 0; i < places.size(); ++i) {
    const swap_format::Parameter& captured = swap.parameters[i];
    const auto given = launch.parameter(i, places[i]);
    if (captured.is_fixed && !has_the_same_numbers(captured, given))
      return "have another value in argument " + std::to_string(i + 1);
    for (const std::size_t offset : captured.pointer_offsets) {
      const std::uint64_t then = word_at(captured.bytes, offset);
      const std::uint64_t now = word_at(given, offset);
      if (!is_as_aligned(then, now))
        return "have a null or less aligned pointer in argument " + std::to_string(i + 1);
      // A kernel that is right with two buffers may be wrong in place.
      const auto is_shared_otherwise = [&](const auto& other) {
        return (other.first == then) != (other.second == now);
      };
      if (std::ranges::any_of(pointers, is_shared_otherwise))
        return "pass one buffer twice where the captured one did not, or the reverse";
      pointers.emplace_back(then, now);
    }
  }
  return "";
}

}  // namespace launchbench::inject
