#pragma once

#include <stdexcept>

#include "core/record.hpp"

namespace launchbench {

/// The timer cannot time this kind of work.
class UnsuitableTimer : public std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// The record of a case that has thrown the exception now being handled. `has_context` says
/// whether CUDA may be asked if that is still alive.
Record record_of_current_exception(Timer timer, bool has_context);

}  // namespace launchbench
