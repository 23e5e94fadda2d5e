// The driver API, fetched through the runtime: linking libcuda would stop the program from
// starting on a machine with no driver.
#pragma once

#include <cuda.h>

#include "launchbench/cuda.hpp"

namespace launchbench {

void* driver_address(const char* name);

// NOLINTBEGIN(bugprone-macro-parentheses): declares a member.
#define LB_DRIVER_FUNCTION(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(driver_address(#name))
// NOLINTEND(bugprone-macro-parentheses)

struct Driver {
  LB_DRIVER_FUNCTION(cuGetErrorName);
  LB_DRIVER_FUNCTION(cuGetErrorString);
  LB_DRIVER_FUNCTION(cuLaunchKernel);
  LB_DRIVER_FUNCTION(cuLaunchKernelEx);
  LB_DRIVER_FUNCTION(cuCtxGetCurrent);
  LB_DRIVER_FUNCTION(cuOccupancyMaxActiveClusters);
  LB_DRIVER_FUNCTION(cuModuleLoadData);
  LB_DRIVER_FUNCTION(cuModuleUnload);
  LB_DRIVER_FUNCTION(cuModuleGetFunction);
  LB_DRIVER_FUNCTION(cuModuleGetGlobal);
  LB_DRIVER_FUNCTION(cuKernelGetFunction);
  LB_DRIVER_FUNCTION(cuFuncGetAttribute);
  LB_DRIVER_FUNCTION(cuFuncSetAttribute);
  LB_DRIVER_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  LB_DRIVER_FUNCTION(cuOccupancyMaxPotentialBlockSize);
};

const Driver& driver();

void check(CUresult status, const char* call, SourceLine where = SourceLine::current());

CUresult unload_module(CUmodule loaded) noexcept;
using Module = Owner<CUmodule, unload_module>;

/// Loads PTX text or a cubin into the current context.
Module load_module(const std::string& image);
CUfunction find_function(CUmodule loaded, const std::string& symbol);

}  // namespace launchbench
