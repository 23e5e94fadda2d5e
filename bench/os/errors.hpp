// The errors that reach the entry point, which alone turns them into exit codes.
#pragma once

#include <stdexcept>

namespace launchbench {

/// Bad usage or input, found before measuring.
class UsageError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// No GPU can be used; the text says why.
class NoGpu : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error{"interrupted"} {}
};

}  // namespace launchbench
