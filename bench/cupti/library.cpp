#include "cupti/library.hpp"

#include <fmt/format.h>

#include "core/toolkit.hpp"

namespace launchbench::cupti {

const SharedLibrary& library() {
  static const std::string name = fmt::format("libcupti.so.{}", CUDART_VERSION / 1000);
  // Two copies in one process would not know of each other.
  static const SharedLibrary opened{SharedLibrary::is_loaded(name) ? std::vector{name}
                                                                   : toolkit_library(name)};
  return opened;
}

void check(CUptiResult status, const char* call, SourceLine where) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "a CUPTI error";
  LB_CUPTI_STATUS(cuptiGetResultString, status, &name);
  throw CudaError{name, call, where};
}

}  // namespace launchbench::cupti
