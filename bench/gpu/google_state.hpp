// Lets a worker see the samples behind a plain benchmark that calls launchbench::measure.
#pragma once

#include <optional>

#include "core/case.hpp"
#include "gpu/execute.hpp"

namespace launchbench {

struct GoogleExchange {
  std::optional<Settings> settings{};  ///< From the worker; defaults apply under a user's own main.
  std::optional<Execution> last{};
  std::string gpu_problem{};
};

GoogleExchange& google_exchange();

}  // namespace launchbench
