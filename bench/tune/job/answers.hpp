// What a worker reports beside times.
#pragma once

#include <string>
#include <vector>

#include "tune/job/request.hpp"

namespace launchbench::tune {

/// The answer to Task::examine, for one set of data.
struct Examination {
  bool repeatable{true};  ///< A second launch gave the same, within the tolerance.
  bool blank{false};      ///< Zeros would pass for every output.
  /// For each output, whether a constant or its initial values would pass for it.
  std::vector<bool> weak{};
  /// Sums of the outputs, each as VALUE~TOLERANCE, by which a later run can tell a change.
  std::string fingerprint{};
};

/// The answer to Task::compare.
struct Agreement {
  bool matches{false};
  /// Where one output is the other with part left undone, how much. Otherwise both are 0.
  double own_share_undone{0};
  double reference_share_undone{0};
};

struct KernelOfAnEntry {
  std::string name{};  ///< Demangled.
  int registers{0};    ///< As the driver counts them; 0 for a copy or a memset.
};
/// The answer that comes with an entry's time, longest first.
using LaunchedKernels = std::vector<KernelOfAnEntry>;

/// The answer to Task::prove and Task::probe.
struct Replayed {
  std::string problem{};  ///< Why the replay does not give the captured output. Otherwise:
  bool is_exact{true};    ///< It gives the same bytes, not just values within the tolerance.
  std::vector<Buffer> buffers{};  ///< All of the memory, with its outputs apart.
  std::vector<std::string> expected_files{};
  std::size_t weak_outputs{0};  ///< Those that hold the answer before the launch.
};

}  // namespace launchbench::tune
