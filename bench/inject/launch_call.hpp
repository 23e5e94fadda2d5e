// The arguments of the driver's calls that launch a kernel.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/launch_shape.hpp"
#include "inject/calls.hpp"

namespace launchbench::inject {

struct ParameterPlace {
  std::size_t offset{0};
  std::size_t size{0};
};

/// It points into the caller's memory, so it lasts only as long as the call.
struct LaunchCall {
  CUfunction function{nullptr};  ///< Often a CUkernel.
  LaunchShape shape{};
  CUstream stream{nullptr};
  void** parameters{nullptr};
  void** extra{nullptr};  ///< Holds the parameters instead, packed.
  std::span<const CUlaunchAttribute> attributes{};
  bool is_cooperative_call{false};

  /// Shorter than the parameter if the caller packed too few bytes.
  [[nodiscard]] std::span<const std::uint8_t> parameter(std::size_t index,
                                                        const ParameterPlace& place) const;
};

/// Eight bytes of a parameter, or as many as it has from there.
inline std::uint64_t word_at(std::span<const std::uint8_t> parameter, std::size_t offset) {
  std::uint64_t word = 0;
  if (offset + sizeof word <= parameter.size()) {
    // With a constant size, this is one instruction.
    std::memcpy(&word, &parameter[offset], sizeof word);
  } else if (offset < parameter.size()) {
    std::memcpy(&word, &parameter[offset], parameter.size() - offset);
  }
  return word;
}

/// Nothing for a call whose arguments are not known to us.
std::optional<LaunchCall> launch_of(const DriverCall& call);

/// The handle that the driver's queries take. Asking for it loads the code, if that was put off.
CUfunction loaded_function(CUfunction handle);
/// These two take either kind of handle. The symbol is empty if the driver does not tell it.
std::string kernel_symbol(CUfunction handle);
std::vector<ParameterPlace> parameter_places(CUfunction handle);

}  // namespace launchbench::inject
