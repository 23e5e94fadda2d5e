#include "tune/device/guarded_buffer.hpp"

#include <algorithm>
#include <bit>

namespace launchbench::tune {
namespace {

// A multiple of 256, which keeps the alignment that cudaMalloc gives.
constexpr std::size_t guard_bytes = std::size_t{64} << 10U;
// With pages of its own, a buffer lies the same way whatever was allocated before it.
constexpr std::size_t page_bytes = std::size_t{2} << 20U;
constexpr std::uint8_t other_poison = 0x5A;

std::size_t in_whole_pages(std::size_t bytes) {
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

}  // namespace

// The seeds do not follow --seed, so that the outputs of two runs can be compared.
GuardedBuffer::GuardedBuffer(Buffer description)
    : description_{std::move(description)},
      memory_{is_captured() ? 0 : in_whole_pages(description_.bytes() + 2 * guard_bytes)},
      values_{description_, description_.slot + 1} {}

Region GuardedBuffer::region(const DataSet& data) const {
  Pattern pattern = values_.pattern();
  if (description_.is_varied()) {
    if (data.wide) pattern.kind = Pattern::Kind::wide;
    pattern.length = description_.count;
    if (data.like != nullptr) {
      const auto like = std::ranges::find(*data.like, description_.slot, &Buffer::slot);
      if (like != data.like->end()) pattern.length = like->count;
    }
    pattern.nudge = data.nudge;
    pattern.nudge_seed = random_value<std::uint64_t>(data.draw, description_.slot);
  }
  if (data.other_poison && description_.is_output() && !is_real(description_.scalar))
    pattern.byte = other_poison;
  char* const start =
      is_captured() ? std::bit_cast<char*>(description_.address) : memory_.data() + guard_bytes;
  return {start, description_.count, pattern};
}

// Ordinary values that differ for each buffer: a constant pattern would hide a kernel that copies
// one buffer's guard into another's, and NaN one that adds to it.
Region GuardedBuffer::guard(std::size_t offset) const {
  return {memory_.data() + offset,
          guard_bytes / size_of(description_.scalar),
          {.kind = Pattern::Kind::random,
           .scalar = description_.scalar,
           .low = 2,
           .high = 100,
           .seed = ~(description_.slot + 1)}};
}

std::vector<Region> GuardedBuffer::guards() const {
  if (is_captured()) return {};
  std::vector<Region> both;
  both.push_back(guard(0));
  both.push_back(guard(guard_bytes + description_.bytes()));
  return both;
}

}  // namespace launchbench::tune
