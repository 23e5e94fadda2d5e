#include "advise/sources.hpp"

#include <set>
#include <sstream>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "timeline/timeline.hpp"

namespace launchbench::advise {
namespace {

constexpr int sources_version = 1;
constexpr std::size_t most_lines_of_a_process = 40;
constexpr int lines_around = 2;
constexpr std::size_t largest_source_bytes = std::size_t{4} << 20U;
constexpr std::size_t longest_line = 200;

Json excerpts_of(const std::string& path, const std::set<int>& numbers) {
  Json excerpts = Json::object();
  std::istringstream text{read_file(path, largest_source_bytes)};
  int number = 0;
  for (std::string line; std::getline(text, line);) {
    if (numbers.contains(++number))
      excerpts[std::to_string(number)] = shorten(replace_all(line, "\t", "    "), longest_line);
  }
  return excerpts;
}

}  // namespace

void write_sources(const Json& processes, const fs::path& folder) {
  std::map<std::string, std::set<int>> wanted;
  for (const Json& process : processes) {
    const Json& lines = process.at("lines");
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines_of_a_process); ++i) {
      const int line = lines[i].at("line");
      for (int number = line - lines_around; line > 0 && number <= line + lines_around; ++number)
        wanted[lines[i].at("file")].insert(number);
    }
  }
  Json files = Json::object();
  for (const auto& [path, numbers] : wanted) {
    std::error_code error;
    if (!fs::is_regular_file(path, error) || timeline::is_installed(path)) continue;
    try {
      files[path] = excerpts_of(path, numbers);
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the page does without it.
    }
  }
  if (!files.empty())
    write_file(folder / sources_file,
               dump({{"format_version", sources_version}, {"files", files}}));
}

}  // namespace launchbench::advise
