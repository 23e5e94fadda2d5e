#pragma once

#include <optional>

#include "cli/measuring.hpp"
#include "output/table.hpp"

namespace launchbench {

/// The passes that `--trace` and `profile` add after the measurement, which they would disturb.
class Tracing {
 public:
  /// Throws UsageError for a missing nsys or an unwritable file, before anything is measured.
  Tracing(const Options& options, int device, const fs::path& folder);

  /// Runs the measured cases again, once each and with a fixed number of launches.
  void run(const Plan& plan, const Measured& measured, Console& console) const;

 private:
  std::size_t launches_;
  fs::path timeline_;
  std::optional<fs::path> nsys_;
};

}  // namespace launchbench
