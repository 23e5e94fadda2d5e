// Follows the program's loading of modules, to tell the code of a kernel that it launches.
#pragma once

#include <mutex>

#include "inject/calls.hpp"
#include "inject/capture/loaded_modules.hpp"

namespace launchbench::inject {

/// Any thread may use it. The driver may hold a lock of its own while it announces a module, so
/// this one is never held over a call to it.
class KnownCode {
 public:
  explicit KnownCode(const fs::path& folder) : modules_{folder} {}

  void note_module(std::string_view cubin);
  /// Makes a call that loads a module.
  void load(DriverCall& call);
  /// True at a kernel's first launch, which is when its module is loaded if that was put off.
  bool note_kernel(CUfunction handle, const std::string& symbol);
  /// Some code has gone, so a handle may come back for another.
  void forget_kernels();
  LoadedModules modules();

 private:
  std::mutex mutex_;
  LoadedModules modules_;
  std::set<CUfunction> kernels_seen_;
};

/// A new folder within `work`, for this process alone. Throws std::system_error.
fs::path new_folder_in(const std::string& work);

}  // namespace launchbench::inject
