// The driver does not give a function's code back, so each cubin is kept as it is loaded.
//
// Nor does it say which cubin a module is, and two modules may hold different code under one name.
// So a module is matched with its cubin where only one can be meant: the one that arrived while the
// module was loaded, or the only one with its kernel that no other module has.
#pragma once

#include <cuda.h>

#include <map>
#include <set>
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
  void match_latest(CUmodule handle) { match(handle, count_ - 1); }
  /// The module has this kernel. If it has only just been loaded, that was after `count_before`.
  void note_kernel(CUmodule handle, const std::string& symbol, std::size_t count_before);
  /// Some module has gone, so its handle may come back for another.
  void note_unloading() { ++unloadings_; }
  /// Throws std::runtime_error if it was not seen, or cannot be told from other code.
  [[nodiscard]] std::string cubin_of(CUmodule handle, const std::string& symbol) const;

 private:
  struct Match {
    std::size_t cubin{0};
    std::size_t unloadings{0};  ///< By the time that it was made.
  };

  void match(CUmodule handle, std::size_t cubin);
  [[nodiscard]] std::vector<std::size_t> cubins_with(const std::string& symbol) const;
  [[nodiscard]] std::vector<std::size_t> possible_cubins(CUmodule handle,
                                                         const std::string& symbol) const;
  [[nodiscard]] std::string read(std::size_t cubin) const;

  fs::path folder_;
  std::size_t count_{0};
  std::size_t unloadings_{0};
  std::multimap<std::size_t, std::size_t> cubins_by_kernel_;  ///< By the hash of its symbol.
  std::map<CUmodule, Match> matches_;
  std::set<std::size_t> matched_cubins_;
  std::string failure_;
};

/// The symbols that may be variables of a cubin.
std::vector<std::string> objects_in(std::string_view cubin);

}  // namespace launchbench::inject
