#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/operation.hpp"
#include "inject/launch_call.hpp"

namespace launchbench::inject {

/// Asks the driver about each kernel once. Any thread may use it.
class KernelFacts {
 public:
  struct Facts {
    CUfunction function{nullptr};  ///< Never a CUkernel.
    std::string symbol{};
    int registers{0};
    std::string caller{};
    std::vector<ParameterPlace> parameters{};
  };

  std::shared_ptr<const Facts> of(CUfunction handle);
  /// Fills in the kernel's part of an operation that has its shape.
  void describe(CUfunction handle, Operation& operation);
  /// After code was unloaded, a handle may come back for another kernel.
  void forget();

 private:
  std::mutex mutex_;
  std::unordered_map<CUfunction, std::shared_ptr<const Facts>> known_;
};

}  // namespace launchbench::inject
