// Starting a program with our library in it, for `advise` and `capture`.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "os/foreground.hpp"

namespace launchbench::advise {

/// The program could not be started.
struct CannotStart : std::runtime_error {
  CannotStart(const std::string& cause, int shell_status)
      : std::runtime_error{cause}, status{shell_status} {}

  int status;  ///< As a shell gives it.
};

/// The library finds `orders` in `variable`. Throws CannotStart, or UsageError.
ForegroundProgram start_injected(const std::vector<std::string>& command, const char* variable,
                                 const std::string& orders);
/// Where the library should look for CUPTI, in a program that has not loaded it.
std::vector<std::string> cupti_paths();

}  // namespace launchbench::advise
