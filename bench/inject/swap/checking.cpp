#include "inject/swap/checking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "inject/capture/patient_wait.hpp"
#include "inject/capture/reachable.hpp"
#include "inject/driver.hpp"
#include "kernels/elements.hpp"

namespace launchbench::inject {
namespace {

using swap_format::Output;

// Whatever either kernel writes must be put back, so whole allocations are watched. The host
// holds two copies of them.
constexpr std::uint64_t most_watched_bytes = std::uint64_t{4} << 30U;
// Of those copies, between checks.
constexpr std::uint64_t most_kept_bytes = std::uint64_t{1} << 30U;
// As in `tune`: a sum that cancels errs in proportion to its neighbours.
constexpr double tolerances_of_the_spread = 4;

/// Bytes of the device, by their address. No two stretches overlap.
using Memory = std::map<std::uint64_t, std::string>;
using Stretch = std::pair<std::uint64_t, std::uint64_t>;

std::vector<Stretch> joined(std::vector<Stretch> stretches) {
  std::ranges::sort(stretches);
  std::vector<Stretch> whole;
  for (const auto& [start, end] : stretches) {
    // One copy cannot span two allocations, even where they adjoin.
    if (whole.empty() || start >= whole.back().second) whole.emplace_back(start, end);
    whole.back().second = std::max(whole.back().second, end);
  }
  return whole;
}

Memory room_for(const std::vector<Stretch>& stretches, SpareBuffers& spare) {
  std::uint64_t bytes = 0;
  for (const auto& [start, end] : stretches) bytes += end - start;
  if (bytes > most_watched_bytes) {
    throw std::runtime_error{
        "the kernel's pointers lead into over 4 GiB of allocations, which is too much to check"};
  }
  Memory memory;
  for (const auto& [start, end] : stretches) {
    if (auto buffer = spare.extract(end - start)) memory[start] = std::move(buffer.mapped());
    memory[start].resize(end - start);
  }
  return memory;
}

SpareBuffers buffers_to_keep(Memory& one, Memory& other) {
  SpareBuffers spare;
  std::uint64_t kept_bytes = 0;
  for (Memory* memory : {&one, &other}) {
    for (auto& [start, bytes] : *memory) {
      const std::size_t size = bytes.size();
      kept_bytes += size;
      if (kept_bytes <= most_kept_bytes) spare.emplace(size, std::move(bytes));
    }
  }
  return spare;
}

void read_into(Memory& memory) {
  for (auto& [start, bytes] : memory) copy_from_device(bytes, start, bytes.size());
}

std::span<char> bytes_at(Memory& memory, std::uint64_t address, std::uint64_t count) {
  auto& [start, bytes] = *std::prev(memory.upper_bound(address));
  return std::span{bytes}.subspan(address - start, count);
}

// Only from the first changed byte to the last, since another GPU may be writing beside them.
void restore(const Memory& before, const Memory& now) {
  for (const auto& [start, bytes] : before) {
    const std::string& changed = now.at(start);
    if (bytes == changed) continue;
    const auto first = std::ranges::mismatch(bytes, changed).in1;
    const auto end = std::mismatch(bytes.rbegin(), bytes.rend(), changed.rbegin()).first.base();
    const auto offset = static_cast<std::uint64_t>(first - bytes.begin());
    if (LB_DRIVER(cuMemcpyHtoD, start + offset, &*first, static_cast<std::size_t>(end - first)) !=
        CUDA_SUCCESS)
      throw std::runtime_error{"the program's memory could not be put back"};
  }
}

double value_in(std::span<const char> bytes, const Output& output, std::size_t index) {
  return kernels::to_value(kernels::read_bits(bytes.data(), output.scalar, index), output.scalar);
}

double spread_in(std::span<const char> bytes, const Output& output) {
  const auto mean_of = [&](const auto& term) {
    double sum = 0;
    for (std::size_t i = 0; i < output.count; ++i) {
      if (const double value = value_in(bytes, output, i); std::isfinite(value)) sum += term(value);
    }
    return sum / static_cast<double>(output.count);
  };
  const double middle = mean_of([](double value) { return value; });
  return mean_of([&](double value) { return std::abs(value - middle); });
}

std::string difference_in(const Output& output, std::span<const char> right,
                          std::span<const char> found) {
  if (std::memcmp(right.data(), found.data(), right.size()) == 0) return "";
  const double spread = is_real(output.scalar) ? spread_in(right, output) : 0;
  for (std::size_t i = 0; i < output.count; ++i) {
    if (kernels::read_bits(right.data(), output.scalar, i) ==
        kernels::read_bits(found.data(), output.scalar, i))
      continue;
    const double expected = value_in(right, output, i);
    const double value = value_in(found, output, i);
    const double scale = std::abs(expected) + tolerances_of_the_spread * spread;
    const double allowed = output.absolute_tolerance + output.relative_tolerance * scale;
    const bool is_near = std::isfinite(expected) && std::abs(value - expected) <= allowed;
    if (is_real(output.scalar) && (is_near || (std::isnan(expected) && std::isnan(value))))
      continue;
    std::ostringstream text;
    text << "element " << i << " of " << output.label << " is " << value
         << ", and the program's own kernel gives " << expected;
    return text.str();
  }
  return "";
}

class Check {
 public:
  Check(const LaunchCall& launch, const std::vector<ParameterPlace>& places,
        const swap_format::Swap& swap)
      : launch_{launch}, places_{places}, swap_{swap} {}

  [[nodiscard]] std::vector<Stretch> stretches(const LoadedReplacement& replacement) const {
    std::vector<Stretch> all;
    for (const Output& output : swap_.outputs)
      all.emplace_back(address_of(output), address_of(output) + bytes_of(output));
    for (std::size_t i = 0; i < places_.size(); ++i) {
      for (const std::size_t offset : swap_.parameters[i].pointer_offsets) {
        CUdeviceptr start = 0;
        std::size_t bytes = 0;
        const CUresult status = LB_DRIVER(cuMemGetAddressRange, &start, &bytes, pointer(i, offset));
        if (status == CUDA_SUCCESS) all.emplace_back(start, start + bytes);
      }
    }
    for (const LoadedReplacement::Variable& each : replacement.variables()) {
      if (each.is_writable) all.emplace_back(each.programs, each.programs + each.bytes);
    }
    return joined(std::move(all));
  }

  // It overwrites the outputs in `found`.
  [[nodiscard]] std::string difference(Memory& right, Memory& found) const {
    for (const Output& output : swap_.outputs) {
      const auto expected = bytes_at(right, address_of(output), bytes_of(output));
      const auto own = bytes_at(found, address_of(output), bytes_of(output));
      if (std::string text = difference_in(output, expected, own); !text.empty()) return text;
      std::ranges::copy(expected, own.begin());
    }
    return right == found ? "" : "memory differs outside the outputs that the capture had";
  }

 private:
  [[nodiscard]] std::uint64_t pointer(std::size_t parameter, std::size_t offset) const {
    return word_at(launch_.parameter(parameter, places_.at(parameter)), offset);
  }
  [[nodiscard]] std::uint64_t address_of(const Output& output) const {
    return pointer(output.parameter, output.offset) + output.distance;
  }
  static std::uint64_t bytes_of(const Output& output) {
    return output.count * size_of(output.scalar);
  }

  const LaunchCall& launch_;
  const std::vector<ParameterPlace>& places_;
  const swap_format::Swap& swap_;
};

}  // namespace

std::string check_replacement(DriverCall& call, const LaunchCall& launch,
                              const std::vector<ParameterPlace>& places,
                              const swap_format::Swap& swap, LoadedReplacement& replacement,
                              SpareBuffers& spare) {
  const auto wait = [&] { wait_for_the_gpu(launch.stream, 0); };
  const Check check{launch, places, swap};
  wait();
  const std::vector<Stretch> stretches = check.stretches(replacement);
  Memory before = room_for(stretches, spare);
  Memory found = room_for(stretches, spare);
  read_into(before);
  replacement.launch(launch);
  try {
    wait();
    read_into(found);
  } catch (const std::runtime_error& error) {
    // Its writes cannot be undone, so the program's own kernel must not add to them.
    call.answer(CUDA_SUCCESS);
    throw std::runtime_error{std::string{error.what()} +
                             "; the replacement ran once in the kernel's place, unchecked"};
  }
  restore(before, found);
  // A copy from pageable memory may return before it has arrived.
  wait();
  if (!call.make()) return "";
  wait();
  Memory right = std::move(before);
  read_into(right);
  std::string difference = check.difference(right, found);
  spare = buffers_to_keep(right, found);
  return difference;
}

}  // namespace launchbench::inject
