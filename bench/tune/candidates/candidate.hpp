#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/record.hpp"
#include "tune/candidates/occupancy.hpp"
#include "tune/compile/binary.hpp"
#include "tune/job/configuration.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {

class Variant;

/// One configuration of one variant, and all that has been learnt about it.
struct Candidate {
  Variant* variant{nullptr};
  /// Candidates of one problem compute the same thing, and are ranked together.
  std::size_t problem{0};
  Configuration configuration{};

  // From binding it.
  const Binary* binary{nullptr};
  Request request{};
  std::optional<Occupancy> occupancy{};
  bool is_withdrawn{false};  ///< It turned out to break --where, or to be the same as another.
  std::optional<Record> decided{};  ///< Set when its outcome is known without timing it.

  // These two describe the reference's output.
  std::string fingerprint{};
  enum class Power : std::uint8_t { full, partial, none } power_of_check{Power::full};

  // From the race.
  std::vector<Record> records{};  ///< One for each process.
  bool is_rough{false};           ///< It was dropped before it had been timed in full.
  Metrics under_load{};           ///< Its time and energy under a lasting load, if it was heavy.

  [[nodiscard]] bool is_runnable() const { return binary != nullptr && !is_withdrawn && !decided; }
};

}  // namespace launchbench::tune
