#include "advise/injected_program.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/toolkit.hpp"
#include "os/errors.hpp"
#include "record/recording.hpp"

namespace launchbench::advise {
namespace {

constexpr int exit_not_found = 127;
constexpr int exit_not_executable = 126;

}  // namespace

ForegroundProgram start_injected(const std::vector<std::string>& command, const char* variable,
                                 const std::string& orders) {
  const fs::path library =
      own_executable().parent_path().parent_path() / "lib/launchbench/liblaunchbench_inject.so";
  if (!fs::exists(library)) throw UsageError{"this command needs " + library.string()};
  if (environment("CUDA_INJECTION64_PATH"))
    throw UsageError{"CUDA_INJECTION64_PATH is set, so another tool is attached; run without it"};
  std::vector<std::string> variables{"CUDA_INJECTION64_PATH=" + library.string(),
                                     fmt::format("{}={}", variable, orders)};
  if (std::string_view{variable} == record::orders_variable)
    variables.push_back("NVTX_INJECTION64_PATH=" + library.string());
  try {
    return {command, variables};
  } catch (const std::system_error& failure) {
    const bool is_missing = failure.code() == std::errc::no_such_file_or_directory;
    throw CannotStart{failure.what(), is_missing ? exit_not_found : exit_not_executable};
  }
}

std::vector<std::string> cupti_paths() {
  std::vector<std::string> paths = toolkit_library("libcupti.so.13");
  std::ranges::copy(toolkit_library("libcupti.so.12"), std::back_inserter(paths));
  return paths;
}

}  // namespace launchbench::advise
