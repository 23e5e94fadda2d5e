#pragma once

#include "cuda/device_query.hpp"
#include "cuda/idle.hpp"

namespace launchbench::python {

/// Makes a GPU current for as long as it lives.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) : callers_{current_device()}, own_{device} {
    if (own_ != callers_) LB_CHECK(cudaSetDevice(own_));
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (own_ != callers_) static_cast<void>(cudaSetDevice(callers_));
  }

 private:
  int callers_;
  int own_;
};

}  // namespace launchbench::python
