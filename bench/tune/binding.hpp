// Matches what the user wrote with what the kernel takes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/arguments.hpp"
#include "tune/variants.hpp"

namespace launchbench::tune {

/// Converts each .npy file once, to the raw values that workers read.
class DataFiles {
 public:
  /// A file that is not found from the current folder is looked for in `fallback_folder`.
  DataFiles(fs::path scratch, fs::path fallback_folder)
      : scratch_{std::move(scratch)}, fallback_folder_{std::move(fallback_folder)} {}

  /// `name` may hold {axis}. Throws UsageError unless the file has `count` valid values.
  std::string raw_copy(std::string name, const Scope& scope, Scalar scalar, std::size_t count);

 private:
  fs::path scratch_;
  fs::path fallback_folder_;
  std::map<std::pair<std::string, Scalar>, std::pair<std::string, std::size_t>> converted_;
};

/// Fills in the job's parameters and buffers. Throws UsageError, showing the signature, for a
/// wrong count or type.
void bind_arguments(const std::vector<Argument>& arguments, const Kernel& kernel,
                    const Scope& scope, DataFiles& files, Job& job);
void bind_variables(const std::vector<Assignment>& assignments, const Variant& variant,
                    const Scope& scope, DataFiles& files, Job& job);

}  // namespace launchbench::tune
