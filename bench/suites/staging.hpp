#pragma once

#include <type_traits>

#include "kernels/stage.hpp"
#include "launchbench/buffer.hpp"

namespace launchbench::suites {

/// Random input and poisoned output for the staging kernel.
template <class T>
struct Staging {
  Staging(std::size_t count, std::uint64_t input_seed)
      : seed{input_seed}, input{DeviceBuffer<T>::random(count, seed)}, output{count} {}

  void launch(cudaStream_t stream) const {
    kernels::stage(input.data(), output.data(), input.size(), stream);
  }

  [[nodiscard]] Verdict verdict() const {
    const auto element = [this](std::size_t i) { return random_value<T>(seed, i); };
    const auto expected = [&](std::size_t i) {
      return kernels::stage_reference<T>(element, input.size(), i);
    };
    // The GPU may fuse a multiplication and an addition where the host does not.
    return matches(output, expected, std::is_same_v<T, float> ? 1e-6 : 1e-14);
  }

  std::uint64_t seed;
  DeviceBuffer<T> input;
  DeviceBuffer<T> output;
};

}  // namespace launchbench::suites
