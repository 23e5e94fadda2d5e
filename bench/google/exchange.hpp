// Lets a worker see the samples behind a plain benchmark that calls launchbench::measure.
#pragma once

#include <optional>
#include <string>

#include "core/device.hpp"
#include "core/record.hpp"
#include "launchbench/session.hpp"

namespace launchbench {

/// A Google Benchmark function takes nothing but its State, so `measure` finds the one that lives.
class GoogleExchange {
 public:
  explicit GoogleExchange(MeasureOptions measure_options) : options{std::move(measure_options)} {
    living = this;
  }
  GoogleExchange(const GoogleExchange&) = delete;
  GoogleExchange& operator=(const GoogleExchange&) = delete;
  ~GoogleExchange() { living = nullptr; }

  /// Null under a user's own main.
  static GoogleExchange* current() { return living; }

  MeasureOptions options;
  std::optional<Record> last;
  std::optional<Device> device;
  std::string gpu_problem;

 private:
  static inline GoogleExchange* living = nullptr;
};

}  // namespace launchbench
