// Advice is worded for whatever launches the program's kernels.
#pragma once

#include <string_view>

#include "timeline/timeline.hpp"

namespace launchbench::advise {

enum class Framework : std::uint8_t { none, pytorch, jax, cupy, numba };

/// By its kernels, and by the libraries and files that launch them.
Framework framework_of(const timeline::Timeline& timeline);

/// Whether a file of Python is one of PyTorch's optimisers.
inline bool is_an_optimiser(std::string_view file) {
  return file.find("torch/optim/") != std::string_view::npos;
}

/// What one of its users writes for each change.
struct Means {
  std::string_view graph;
  std::string_view needs_of_a_graph;  ///< What no list of obstacles can show. It may be empty.
  std::string_view pinned_memory;
  std::string_view one_copy;
  std::string_view kept_memory;
  std::string_view on_the_device;  ///< To keep a value there, which the host now reads or passes.
  std::string_view fewer_waits;
  std::string_view streams;
  std::string_view tf32;
  std::string_view half_precision;
  std::string_view fusion;
};

const Means& means_of(Framework framework);

}  // namespace launchbench::advise
