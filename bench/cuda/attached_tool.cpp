#include "cuda/attached_tool.hpp"

#include <unistd.h>

#include <array>
#include <fstream>

#include "os/files.hpp"

namespace launchbench {
namespace {

constexpr const char* sanitizer = "compute-sanitizer";

bool is_traced_by_cuda_gdb() {
  std::ifstream status{"/proc/self/status"};
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  status >> word;
  std::string tracer;
  std::ifstream{"/proc/" + word + "/comm"} >> tracer;
  return tracer.starts_with("cuda-gdb");
}

// Each tool announces itself to the processes that it follows through their environment.
std::optional<std::string> find_tool() {
  constexpr std::array<std::pair<std::string_view, const char*>, 4> prefixes{{
      {"NSYS_PROFILING_SESSION_ID=", "Nsight Systems"},
      {"NV_COMPUTE_PROFILER_", "Nsight Compute"},
      {"NV_NSIGHT_INJECTION_", "Nsight Compute"},
      {"NV_SANITIZER_INJECTION_", sanitizer},
  }};
  for (const auto& [prefix, tool] : prefixes) {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (std::string_view{*entry}.starts_with(prefix)) return tool;
    }
  }
  if (environment("CUDA_INJECTION64_PATH")) return "an injected CUDA tool";
  if (is_traced_by_cuda_gdb()) return "cuda-gdb";
  return std::nullopt;
}

}  // namespace

const std::optional<std::string>& attached_tool() {
  static const auto tool = find_tool();
  return tool;
}

bool is_under_sanitizer() {
  return attached_tool() == sanitizer;
}

bool launches_block() {
  return environment("CUDA_LAUNCH_BLOCKING").value_or("0") != "0";
}

}  // namespace launchbench
