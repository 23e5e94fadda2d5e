#include "cuda/nvrtc.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include "core/toolkit.hpp"
#include "launchbench/cuda.hpp"
#include "os/shared_library.hpp"

namespace launchbench {
namespace {

void check(nvrtcResult status, const char* call, SourceLine where = SourceLine::current()) {
  if (status != NVRTC_SUCCESS) {
    throw CudaError{fmt::format("NVRTC error {}", static_cast<int>(status)), call, where};
  }
}

struct Nvrtc {
  SharedLibrary library{toolkit_library(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000))};
  decltype(&nvrtcDestroyProgram) destroy{LB_SYMBOL(library, nvrtcDestroyProgram)};
  int major{0};
  int minor{0};

  Nvrtc() {
    check(LB_SYMBOL(library, nvrtcVersion)(&major, &minor), "nvrtcVersion");
    // NVRTC opens this by name, which fails for a toolkit that the loader does not know.
    const SharedLibrary builtins{
        toolkit_library(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor))};
  }
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a program exists only once the library has loaded.
void destroy_program(nvrtcProgram program) noexcept {
  nvrtc().destroy(&program);
}

std::string fetch(nvrtcProgram program, decltype(nvrtcGetPTXSize)* get_size,
                  decltype(nvrtcGetPTX)* get) {
  std::size_t size = 0;
  check(get_size(program, &size), "reading NVRTC's output");
  std::string contents(size, '\0');
  if (size > 0) check(get(program, contents.data()), "reading NVRTC's output");
  return contents;
}

std::string without_terminator(std::string text) {
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace

NvrtcOutput compile_with_nvrtc(const std::string& source, const std::string& file_name,
                               std::vector<std::string> options) {
  const SharedLibrary& library = nvrtc().library;
  const bool has_cache = std::pair{nvrtc().major, nvrtc().minor} >= std::pair{12, 9};
  if (has_cache) options.emplace_back("--no-cache");
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const auto& option : options) pointers.push_back(option.c_str());

  Owner<nvrtcProgram, destroy_program> program;
  check(LB_SYMBOL(library, nvrtcCreateProgram)(program.out(), source.c_str(), file_name.c_str(), 0,
                                               nullptr, nullptr),
        "nvrtcCreateProgram");
  NvrtcOutput output;
  output.succeeded =
      LB_SYMBOL(library, nvrtcCompileProgram)(program, static_cast<int>(pointers.size()),
                                              pointers.data()) == NVRTC_SUCCESS;
  output.log = without_terminator(fetch(program, LB_SYMBOL(library, nvrtcGetProgramLogSize),
                                        LB_SYMBOL(library, nvrtcGetProgramLog)));
  if (!output.succeeded) return output;
  output.ptx = without_terminator(
      fetch(program, LB_SYMBOL(library, nvrtcGetPTXSize), LB_SYMBOL(library, nvrtcGetPTX)));
  output.cubin =
      fetch(program, LB_SYMBOL(library, nvrtcGetCUBINSize), LB_SYMBOL(library, nvrtcGetCUBIN));
  return output;
}

}  // namespace launchbench
