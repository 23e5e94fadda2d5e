#include "inject/capture/known_code.hpp"

#include "inject/driver.hpp"
#include "inject/launch_call.hpp"

namespace launchbench::inject {

void KnownCode::note_module(std::string_view cubin) {
  const std::scoped_lock lock{mutex_};
  modules_.add(cubin);
}

// All of these calls begin with where the handle goes.
void KnownCode::load(DriverCall& call) {
  std::unique_lock lock{mutex_};
  const std::size_t before = modules_.count();
  lock.unlock();
  if (!call.make()) return;
  lock.lock();
  if (modules_.count() == before + 1) modules_.match_latest(*call.argument<CUmodule*>(0));
}

bool KnownCode::note_kernel(CUfunction handle, const std::string& symbol) {
  std::unique_lock lock{mutex_};
  if (symbol.empty() || !kernels_seen_.insert(handle).second) return false;
  const std::size_t count_before = modules_.count();
  lock.unlock();
  CUmodule module = nullptr;
  const CaptureSafety safety;
  if (LB_DRIVER(cuFuncGetModule, &module, loaded_function(handle)) != CUDA_SUCCESS) return true;
  lock.lock();
  modules_.note_kernel(module, symbol, count_before);
  return true;
}

void KnownCode::forget_kernels() {
  const std::scoped_lock lock{mutex_};
  kernels_seen_.clear();
  modules_.note_unloading();
}

LoadedModules KnownCode::modules() {
  const std::scoped_lock lock{mutex_};
  return modules_;
}

fs::path new_folder_in(const std::string& work) {
  std::string path = work + "/XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::system_error{errno, std::generic_category()};
  return path;
}

}  // namespace launchbench::inject
