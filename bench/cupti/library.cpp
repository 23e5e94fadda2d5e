#include "cupti/library.hpp"

#include <fmt/format.h>

#include "core/toolkit.hpp"

namespace launchbench::cupti {
namespace {

using namespace std::string_literals;

// Two copies in one process would not know of each other, so one that a framework has loaded comes
// first. The records that we read are the same in both major versions.
std::vector<std::string> candidates() {
  const std::string own = fmt::format("libcupti.so.{}", CUDART_VERSION / 1000);
  for (const std::string& name : {own, "libcupti.so.13"s, "libcupti.so.12"s}) {
    if (SharedLibrary::is_loaded(name)) return {name};
  }
  return toolkit_library(own);
}

}  // namespace

const SharedLibrary& library() {
  static const SharedLibrary opened{candidates()};
  return opened;
}

void check(CUptiResult status, const char* call, SourceLine where) {
  if (status == CUPTI_SUCCESS) return;
  const char* name = "a CUPTI error";
  LB_CUPTI_STATUS(cuptiGetResultString, status, &name);
  throw CudaError{name, call, where};
}

}  // namespace launchbench::cupti
