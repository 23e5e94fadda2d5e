// The driver does not give a function's code back, so each cubin is kept as it is loaded.
#pragma once

#include <cuda.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inject/output_file.hpp"

namespace launchbench::inject {

/// They are kept on disk, since a framework loads hundreds of megabytes.
class LoadedModules {
 public:
  explicit LoadedModules(fs::path folder) : folder_{std::move(folder)} {}

  void add(std::string_view cubin);
  [[nodiscard]] std::size_t count() const { return count_; }
  /// The one that was added last is this module's.
  void name_latest(CUmodule handle);
  /// That of the module, or else the latest that has such a kernel. Throws std::runtime_error.
  [[nodiscard]] std::string cubin_with(const std::string& symbol, CUmodule handle) const;

 private:
  fs::path folder_;
  std::size_t count_{0};
  std::map<CUmodule, std::size_t> numbers_;
  std::string failure_;
};

/// The symbols that may be variables of a cubin.
std::vector<std::string> objects_in(std::string_view cubin);

}  // namespace launchbench::inject
