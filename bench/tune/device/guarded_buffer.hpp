#pragma once

#include <optional>
#include <string>

#include "tune/device/initial_values.hpp"

namespace launchbench::tune {

/// The values that a launch starts from.
struct DataSet {
  bool wide{false};  ///< The second set, where default fills of reals are signed and wider.
  /// The reference's buffers, where they differ: the ends of wide data must be in the same place.
  const std::vector<Buffer>* like{nullptr};
  double nudge{0};  ///< Moves each of those reals by about this share.
  std::uint64_t draw{0};
  bool other_poison{false};  ///< For integer outputs, since all bits set is a valid integer.
};

/// One of a kernel's buffers on the device, between two guard zones. A captured one lies where it
/// did in the program, and its neighbours there are its guards.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(Buffer description);

  [[nodiscard]] const Buffer& description() const { return description_; }
  /// The buffer itself, with the initial values that it has in `data`.
  [[nodiscard]] Region region(const DataSet& data) const;
  /// None for a captured one.
  [[nodiscard]] std::vector<Region> guards() const;

 private:
  [[nodiscard]] bool is_captured() const { return description_.address != 0; }
  [[nodiscard]] Region guard(std::size_t offset) const;

  Buffer description_;
  DeviceBuffer<char> memory_;
  InitialValues values_;
};

}  // namespace launchbench::tune
