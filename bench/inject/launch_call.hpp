// The arguments of the driver's calls that launch a kernel.
#pragma once

#include <cupti.h>

#include <span>

#include "record/capture.hpp"

namespace launchbench::inject {

/// It points into the caller's memory, so it lasts only as long as the call.
struct LaunchCall {
  CUfunction function{nullptr};  ///< Often a CUkernel.
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  unsigned shared_bytes{0};
  CUstream stream{nullptr};
  void** parameters{nullptr};
  void** extra{nullptr};  ///< Holds the parameters instead, packed.
  std::span<const CUlaunchAttribute> attributes{};
  bool is_cooperative_call{false};

  [[nodiscard]] std::vector<record::RawBytes> parameter_bytes() const;
};

LaunchCall launch_of(CUpti_CallbackId id, const void* arguments);

}  // namespace launchbench::inject
