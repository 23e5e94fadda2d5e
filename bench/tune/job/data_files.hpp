#pragma once

#include <map>
#include <string>
#include <tuple>

#include "os/files.hpp"
#include "tune/job/arguments.hpp"

namespace launchbench::tune {

/// Checks each .npy file or array of a .npz once. Workers read it where it lies, unless it has to
/// be unpacked, converted or reordered.
class DataFiles {
 public:
  DataFiles(fs::path scratch, fs::path config_folder)
      : scratch_{std::move(scratch)}, config_folder_{std::move(config_folder)} {}

  /// The file's name may hold {axis}, and starts at the config file's folder if it was written
  /// there. Throws UsageError unless the file has `count` valid values.
  Fill fill_from(const FillText& source, const Scope& scope, Scalar scalar, std::size_t count);

 private:
  struct Converted {
    Fill fill{};
    std::size_t count{0};
  };

  Converted convert(const std::string& name, bool from_config, Scalar scalar);

  fs::path scratch_;
  fs::path config_folder_;
  std::map<std::tuple<std::string, bool, Scalar>, Converted> converted_;
};

}  // namespace launchbench::tune
