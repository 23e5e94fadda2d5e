#include "tune/compile/compile_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/build_info.hpp"
#include "core/digest.hpp"
#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "os/errors.hpp"
#include "tune/compile/source_file.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_headers = 20'000;
constexpr std::array include_variables{"CPATH", "CPLUS_INCLUDE_PATH"};
constexpr std::array flag_variables{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};

// Empty for a missing file.
std::string stamp_of(const fs::path& file) {
  std::error_code error;
  const auto changed = fs::last_write_time(file, error);
  if (error || fs::is_directory(file, error)) return {};
  return fmt::format("{} {}", changed.time_since_epoch().count(), fs::file_size(file, error));
}

std::vector<fs::path> folders_in(const char* variable) {
  auto folders = split(environment(variable).value_or(""), ':');
  std::erase(folders, "");
  return {folders.begin(), folders.end()};
}

// What a line asks for, with its quotes or angles, or a macro's name.
std::optional<std::string_view> included_by(std::string_view line) {
  if (const auto test = line.find("__has_include(");
      test != std::string_view::npos && !line.starts_with("//"))
    return trim(line.substr(line.find('(', test) + 1));
  if (line.starts_with("\xEF\xBB\xBF")) line = trim(line.substr(3));
  if (const auto comment_end = line.rfind("*/", line.find('#'));
      comment_end != std::string_view::npos)
    line = trim(line.substr(comment_end + 2));
  if (!line.starts_with('#')) return std::nullopt;
  line = trim(line.substr(1));
  for (const std::string_view word : {"include_next", "include"}) {
    if (line.starts_with(word)) return trim(line.substr(word.size()));
  }
  return std::nullopt;
}

}  // namespace

CompileInputs::CompileInputs(const std::string& source, const CompilerSettings& settings)
    : own_folders_{settings.include_folders}, system_folders_{toolkit_include_folders()} {
  own_folders_.insert(own_folders_.begin(), settings.source_folder);
  for (const char* variable : include_variables)
    std::ranges::copy(folders_in(variable), std::back_inserter(own_folders_));
  own_folders_.emplace_back("/usr/local/include");
  system_folders_.emplace_back("/usr/include");

  // The order of the folders decides between two headers of one name.
  Digest digest;
  for (const fs::path& folder : own_folders_) digest.add(fs::absolute(folder / ".").string());
  follow_includes(source, settings.source_folder);
  while (!unread_.empty() && is_complete_) {
    const fs::path header = unread_.back();
    unread_.pop_back();
    try {
      const std::string text = read_file(header, max_source_bytes);
      digest.add(text);
      follow_includes(text, header.parent_path());
    } catch (const UsageError&) {
      is_complete_ = false;
    }
    if (stamps_.size() > max_headers) is_complete_ = false;
  }

  note_compilers(settings);
  for (const auto& [file, stamp] : stamps_) digest.add(file.string()).add(stamp);
  for (const char* variable : flag_variables) {
    const std::string flags = environment(variable).value_or("");
    if (contains(flags, "include") || contains(flags, "-I")) is_complete_ = false;
    digest.add(flags);
  }
  digest_ = digest.add(environment("NVCC_CCBIN").value_or("")).text();
}

void CompileInputs::note_compilers(const CompilerSettings& settings) {
  if (const auto nvcc = find_nvcc()) {
    for (const char* tool : {"nvcc", "ptxas", "../nvvm/bin/cicc"}) note(nvcc->parent_path() / tool);
  }
  for (const char* host : {"gcc", "g++"}) {
    if (const auto compiler = find_on_path(host)) note(*compiler);
  }
  const std::string major = split(build_info().toolkit_version, '.').front();
  for (const auto& library : toolkit_library("libnvrtc.so." + major)) note(library);
  for (const fs::path& folder : folders_in("LD_LIBRARY_PATH"))
    note(folder / ("libnvrtc.so." + major));
  // A shared library is read afresh by each worker, but a static one becomes part of the code.
  auto library_folders = folders_in("LIBRARY_PATH");
  library_folders.emplace_back("/usr/local/lib");
  for (const auto& name : settings.libraries) {
    for (const fs::path& folder : library_folders) note(folder / fmt::format("lib{}.a", name));
  }
}

void CompileInputs::follow_includes(const std::string& text, const fs::path& beside) {
  for (const auto& line : split(replace_all(replace_all(text, "\r", "\n"), "\\\n", ""), '\n')) {
    const auto asked = included_by(line);
    if (!asked) continue;
    const auto end = asked->find_first_of("\">", 1);
    if (end == std::string_view::npos || !contains("\"<", asked->substr(0, 1))) {
      is_complete_ = false;
      return;
    }
    const fs::path name = asked->substr(1, end - 1);
    if (note(beside / name)) unread_.push_back(beside / name);
    for (const fs::path& folder : own_folders_) {
      if (note(folder / name)) unread_.push_back(folder / name);
    }
    for (const fs::path& folder : system_folders_) note(folder / name);
  }
}

bool CompileInputs::note(const fs::path& file) {
  const std::string stamp = stamp_of(file);
  std::error_code ignored;
  return !stamp.empty() &&
         stamps_.try_emplace(fs::weakly_canonical(fs::absolute(file), ignored), stamp).second;
}

bool CompileInputs::is_current() const {
  return std::ranges::all_of(
      stamps_, [](const auto& noted) { return stamp_of(noted.first) == noted.second; });
}

}  // namespace launchbench::tune
