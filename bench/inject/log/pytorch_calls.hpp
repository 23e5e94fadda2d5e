// What PyTorch is doing on the calling thread. It is asked through functions that it exports, so
// nothing here is built against it.
#pragma once

#include <cstdint>
#include <string>

namespace launchbench::inject {

struct AutogradPlace {
  /// Autograd gives an operator and its backward the same one. It counts from 1, and 0 is none.
  std::uint32_t sequence{0};
  bool is_backward{false};
};

/// It has no sequence without PyTorch, or with a version whose nodes are not known to us.
AutogradPlace autograd_place();

/// The outermost operator on the stack, such as "aten::linear"; empty if there is none. This takes
/// many times as long as a launch.
std::string pytorch_operator();

}  // namespace launchbench::inject
