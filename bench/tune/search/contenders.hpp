// Who is still in the race. Pure arithmetic.
#pragma once

#include <cstddef>
#include <vector>

namespace launchbench::tune {

struct Standing {
  std::size_t variant{0};
  double time_ns{0};
  double tick_ns{0};
  bool is_checked{false};  ///< Only such a one can set the time to beat, if there is any.
};

/// How far behind the leader one may be, as a share of its time, and yet prove the faster.
/// `processes` have timed them in full so far.
double margin_for(double leader_ns, int processes);

/// The indices of those within that margin, the three fastest, and each variant's fastest; fastest
/// first.
std::vector<std::size_t> contenders_among(const std::vector<Standing>& standings, int processes);

}  // namespace launchbench::tune
