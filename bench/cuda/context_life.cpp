#include "cuda/context_life.hpp"

#include <stdexcept>

namespace launchbench {

ContextLife::ContextLife(int device, const Lookup& lookup)
    : device_{device},
      get_state_{reinterpret_cast<decltype(get_state_)>(lookup("cuDevicePrimaryCtxGetState"))},
      get_id_{reinterpret_cast<decltype(get_id_)>(lookup("cuCtxGetId"))} {
  reinterpret_cast<decltype(&cuCtxGetCurrent)>(lookup("cuCtxGetCurrent"))(&context_);
  get_id_(context_, &id_);
}

bool ContextLife::has_ended() const noexcept {
  unsigned flags = 0;
  int is_active = 0;
  if (get_state_(device_, &flags, &is_active) != CUDA_SUCCESS || is_active == 0) return true;
  // The next context of the device has the same handle, but another number. A context that has
  // faulted may give none, and then the fault is what its user must hear of.
  unsigned long long id = 0;
  return get_id_(context_, &id) == CUDA_SUCCESS && id != id_;
}

void ContextLife::require_alive() const {
  if (!has_ended()) return;
  throw std::logic_error{
      "the device has been reset since this Session was made, which destroyed its stream and "
      "memory; make a new Session"};
}

}  // namespace launchbench
