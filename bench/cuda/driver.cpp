#include "cuda/driver.hpp"

#include <fmt/format.h>

#include "cuda/device_query.hpp"
#include "cuda/errors.hpp"

namespace launchbench {

void* driver_address(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  constexpr unsigned signatures_as_of = 12000;
  LB_CHECK(cudaGetDriverEntryPointByVersion(name, &address, signatures_as_of, cudaEnableDefault));
#else
  LB_CHECK(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
  if (address == nullptr) {
    throw BeyondThisMachine{"a newer driver is needed", name, SourceLine::current()};
  }
  return address;
}

const Driver& driver() {
  static const Driver functions;
  return functions;
}

void check(CUresult status, const char* call, SourceLine where) {
  if (status == CUDA_SUCCESS) return;
  const char* name = "unknown error";
  const char* meaning = "";
  driver().cuGetErrorName(status, &name);
  driver().cuGetErrorString(status, &meaning);
  const bool may_be_too_new = status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                              status == CUDA_ERROR_INVALID_IMAGE ||
                              status == CUDA_ERROR_NO_BINARY_FOR_GPU;
  const std::string cause =
      fmt::format("{} ({}{})", name, meaning, may_be_too_new ? "; " + both_cuda_versions() : "");
  if (is_beyond_this_machine(static_cast<cudaError_t>(status)))
    throw BeyondThisMachine{cause, call, where};
  throw CudaError{cause, call, where};
}

// NOLINTNEXTLINE(bugprone-exception-escape): a module exists only once the driver has loaded.
CUresult unload_module(CUmodule loaded) noexcept {
  return driver().cuModuleUnload(loaded);
}

Module load_module(const std::string& image) {
  Module loaded;
  LB_CHECK(driver().cuModuleLoadData(loaded.out(), image.data()));
  return loaded;
}

CUfunction find_function(CUmodule loaded, const std::string& symbol) {
  CUfunction function = nullptr;
  LB_CHECK(driver().cuModuleGetFunction(&function, loaded, symbol.c_str()));
  return function;
}

}  // namespace launchbench
