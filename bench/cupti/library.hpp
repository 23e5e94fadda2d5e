// CUPTI is opened at run time, so that the program starts without it.
#pragma once

#include <cupti.h>

#include "launchbench/cuda.hpp"
#include "os/shared_library.hpp"

/// Calls a CUPTI function, and gives its status.
#define LB_CUPTI_STATUS(name, ...) LB_SYMBOL(::launchbench::cupti::library(), name)(__VA_ARGS__)
/// The same, but throws CudaError unless it succeeds.
#define LB_CUPTI(name, ...) ::launchbench::cupti::check(LB_CUPTI_STATUS(name, __VA_ARGS__), #name)

namespace launchbench::cupti {

/// Throws LibraryError.
const SharedLibrary& library();
void check(CUptiResult status, const char* call, SourceLine where = SourceLine::current());

}  // namespace launchbench::cupti
