#include "tune/compile/toolchain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/build_info.hpp"
#include "core/digest.hpp"
#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "tune/compile/dependencies.hpp"

namespace launchbench::tune {
namespace {

std::vector<fs::path> folders_in(const char* variable) {
  auto folders = split(environment(variable).value_or(""), ':');
  std::erase(folders, "");
  return {folders.begin(), folders.end()};
}

// Not all of them exist.
std::vector<fs::path> compiler_files() {
  std::vector<fs::path> files;
  if (const auto nvcc = find_nvcc()) {
    for (const char* part : {"nvcc", "nvcc.profile", "ptxas", "../nvvm/bin/cicc"})
      files.push_back(nvcc->parent_path() / part);
  }
  for (const char* host : {"gcc", "g++"}) files.push_back(find_on_path(host).value_or(""));
  const std::string nvrtc = "libnvrtc.so." + split(build_info().toolkit_version, '.').front();
  for (const auto& library : toolkit_library(nvrtc)) files.emplace_back(library);
  for (const fs::path& folder : folders_in("LD_LIBRARY_PATH")) files.push_back(folder / nvrtc);
  return files;
}

// The linker lists the libraries that it took, but not the places where it looked in vain.
std::vector<fs::path> places_of_libraries(const std::vector<std::string>& names) {
  auto folders = folders_in("LIBRARY_PATH");
  folders.emplace_back("/usr/local/lib");
  std::vector<fs::path> places;
  for (const auto& name : names) {
    for (const fs::path& folder : folders) {
      places.push_back(folder / fmt::format("lib{}.a", name));
      places.push_back(folder / fmt::format("lib{}.so", name));
    }
  }
  return places;
}

void add_stamps(Digest& digest, const std::vector<fs::path>& files) {
  for (const fs::path& file : files) {
    const std::string stamp = stamp_of(file);
    if (!stamp.empty()) digest.add(file.string()).add(stamp);
  }
}

}  // namespace

std::string digest_of_toolchain(const CompilerSettings& settings) {
  Digest digest;
  add_stamps(digest, compiler_files());
  add_stamps(digest, places_of_libraries(settings.libraries));
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"})
    digest.add(digest_of_flags(environment(variable).value_or("")));
  for (const char* variable :
       {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"})
    digest.add(environment(variable).value_or(""));
  // The order of the folders decides between two headers of one name.
  for (const fs::path& folder : searched_folders(settings))
    digest.add(fs::absolute(folder / ".").string());
  for (const fs::path& folder : toolkit_include_folders()) digest.add(folder.string());
  return digest.text();
}

std::string digest_of_flags(const std::string& flags) {
  std::string words = flags;
  std::ranges::replace_if(words, [](char c) { return contains("=,\"'\t", {&c, 1}); }, ' ');
  std::vector<fs::path> named;
  for (const std::string& word : split(words, ' ')) {
    if (word.starts_with('/')) {
      // -ccbin takes the compiler, or its folder.
      named.insert(named.end(), {word, fs::path{word} / "gcc"});
    } else if (!word.empty() && !word.starts_with('-')) {
      named.push_back(find_on_path(word).value_or(""));
    }
  }
  Digest digest = Digest{}.add(flags);
  add_stamps(digest, named);
  return digest.text();
}

}  // namespace launchbench::tune
