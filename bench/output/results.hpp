#pragma once

#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/summary.hpp"

namespace launchbench {

inline constexpr int results_format_version = 1;

/// Everything that the result files and the console show.
struct Results {
  std::string command{};
  std::string date{};
  std::string host{};
  Settings settings{};
  int repetitions{0};
  bool complete{true};
  std::optional<Device> device{};
  std::map<std::string, std::string> questions{};  ///< By family.
  std::vector<Summary> rows{};
};

/// Strict JSON in Google Benchmark's schema.
void write_json(const Results& results, std::ostream& out);
/// RFC 4180, one row a case.
void write_csv(const Results& results, std::ostream& out);

}  // namespace launchbench
