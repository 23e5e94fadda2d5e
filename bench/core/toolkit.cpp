#include "core/toolkit.hpp"

#include <algorithm>

#include "core/build_info.hpp"
#include "core/text.hpp"

namespace launchbench {
namespace {

// The toolkit's root, and the folder for each target that conda-style installs use instead.
std::vector<fs::path> roots_of(const fs::path& toolkit) {
  std::vector<fs::path> roots{toolkit};
  std::error_code ignored;
  for (const auto& target : fs::directory_iterator{toolkit / "targets", ignored}) {
    roots.push_back(target.path());
  }
  return roots;
}

}  // namespace

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  for (const std::string& folder : split(environment("LAUNCHBENCH_TOOLKIT").value_or(""), ':'))
    folders.emplace_back(folder);
  folders.emplace_back(build_info().toolkit_folder);
  if (const auto home = environment("CUDA_HOME")) folders.emplace_back(*home);
  if (const auto nvcc = find_on_path("nvcc")) {
    folders.push_back(fs::canonical(*nvcc).parent_path().parent_path());
  }
  folders.emplace_back("/usr/local/cuda");
  std::erase_if(folders, [](const fs::path& folder) {
    std::error_code ignored;
    return !fs::is_directory(folder, ignored);
  });
  return folders;
}

std::vector<std::string> toolkit_library(const std::string& file_name) {
  std::vector<std::string> candidates;
  for (const auto& toolkit : toolkit_folders()) {
    for (const auto& root : roots_of(toolkit)) {
      for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
        if (const auto path = root / folder / file_name; fs::exists(path)) {
          candidates.push_back(path);
        }
      }
    }
  }
  candidates.push_back(file_name);
  return candidates;
}

std::optional<fs::path> find_nvcc() {
  for (const auto& toolkit : toolkit_folders()) {
    // nvcc finds its tools from its own path, which a link would mislead.
    if (is_executable(toolkit / "bin/nvcc")) return fs::canonical(toolkit / "bin/nvcc");
  }
  return find_on_path("nvcc");
}

std::vector<fs::path> toolkit_include_folders() {
  for (const auto& toolkit : toolkit_folders()) {
    for (const auto& root : roots_of(toolkit)) {
      const fs::path include = root / "include";
      if (fs::exists(include / "cuda_runtime.h")) return {include, include / "cccl"};
    }
  }
  return {};
}

std::map<std::string, std::string> timing_variables() {
  std::map<std::string, std::string> variables;
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING",
        "CUDA_MODULE_DATA_LOADING", "CUDA_DEVICE_MAX_CONNECTIONS", "CUDA_SCALE_LAUNCH_QUEUES",
        "CUDA_DEVICE_MAX_COPY_CONNECTIONS", "CUDA_CACHE_DISABLE", "CUDA_FORCE_PTX_JIT",
        "CUDA_DISABLE_PTX_JIT", "CUDA_AUTO_BOOST", "CUDA_DISABLE_PERF_BOOST",
        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_GRAPHS_USE_NODE_PRIORITY"}) {
    if (const auto value = environment(name)) variables[name] = *value;
  }
  return variables;
}

}  // namespace launchbench
