#include "tune/compile/dependencies.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <limits>
#include <map>
#include <vector>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/compile/source_file.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t longest_name = 256;

// Empty for a file that is gone or too large.
std::string contents_of(const fs::path& file) {
  try {
    return read_file(file, max_source_bytes);
  } catch (const UsageError&) {
    return {};
  }
}

void add_names_on_line(std::string_view line, std::set<std::string>& names) {
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '<' && line[at] != '"') continue;
    const std::string_view rest = line.substr(at + 1, longest_name);
    const std::size_t length = rest.find(line[at] == '<' ? '>' : '"');
    if (length != std::string_view::npos && length > 0) names.emplace(rest.substr(0, length));
  }
}

// Takes all that stands in quotes or angles after a #, since a name may reach __has_include through
// a macro. One too many does no harm.
void add_names_in(std::string_view text, std::set<std::string>& names) {
  for (std::size_t start = text.find('#'); start != std::string_view::npos;) {
    std::size_t end = text.find('\n', start);
    while (end != std::string_view::npos && trim(text.substr(start, end - start)).ends_with('\\'))
      end = text.find('\n', end + 1);
    add_names_on_line(text.substr(start, end - start), names);
    start = text.find('#', end);
  }
}

// A flag, or a macro that joins words, can ask for a header whose name stands in no text.
void add_names_within_folders(const std::string& file, Dependencies& dependencies) {
  for (const std::string& folder : dependencies.folders) {
    const std::string prefix = (fs::path{folder} / "").string();
    if (file.starts_with(prefix)) dependencies.names.insert(file.substr(prefix.size()));
  }
}

// "." and ".." are in every folder, and an absolute name is found from anywhere.
std::vector<std::string> entries_of(const fs::path& folder) {
  std::vector<std::string> entries{".", "..", ""};
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}, end; entry != end; entry.increment(error))
    entries.push_back(entry->path().filename());
  return entries;
}

// Every file that one of the names leads to. A large library has thousands of names and hundreds
// of folders, so each folder is listed once, rather than asked for each name.
std::set<std::string> files_within_reach(const Dependencies& dependencies) {
  std::map<std::string, std::vector<std::string>> names_by_first_part;
  for (const std::string& name : dependencies.names)
    names_by_first_part[name.substr(0, name.find('/'))].push_back(name);
  // A name in quotes is first sought beside the file that asks for it.
  std::set<std::string> folders = dependencies.folders;
  for (const std::string& file : dependencies.files) folders.insert(fs::path{file}.parent_path());

  std::set<std::string> found;
  std::error_code ignored;
  for (const fs::path folder : folders) {
    for (const std::string& entry : entries_of(folder)) {
      const auto names = names_by_first_part.find(entry);
      if (names == names_by_first_part.end()) continue;
      for (const std::string& name : names->second) {
        if (fs::is_regular_file(folder / name, ignored)) found.insert(folder / name);
      }
    }
  }
  return found;
}

std::string digest_with(const Dependencies& dependencies, const std::set<std::string>& reached) {
  Digest digest;
  for (const std::string& file : dependencies.files) {
    const std::string contents = contents_of(file);
    digest.add(file).add(contents.empty() ? stamp_of(file) : contents);
  }
  // gcc lists a system header by the place to which its links led, and those may lead elsewhere
  // now.
  std::error_code ignored;
  for (const std::string& file : reached)
    digest.add(file).add(fs::canonical(file, ignored).string());
  return digest.text();
}

// Unlike the date of the contents, this one cannot be set back. A missing file has just changed.
std::pair<std::time_t, long> last_change_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {std::numeric_limits<std::time_t>::max(), 0};
  return {status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace

std::shared_ptr<const Dependencies> completed(Dependencies listed, const fs::path& unit) {
  add_names_in(contents_of(unit), listed.names);
  for (const std::string& file : listed.files) {
    if (!file.ends_with(".a") && !file.ends_with(".o"))
      add_names_in(contents_of(file), listed.names);
    add_names_within_folders(file, listed);
  }
  const auto reached = files_within_reach(listed);
  listed.digest = digest_with(listed, reached);

  const auto start = last_change_of(unit);
  const auto has_changed = [&](const std::string& file) { return last_change_of(file) > start; };
  if (std::ranges::any_of(listed.files, has_changed) || std::ranges::any_of(reached, has_changed))
    return nullptr;
  return std::make_shared<const Dependencies>(std::move(listed));
}

std::string current_digest(const Dependencies& dependencies) {
  return digest_with(dependencies, files_within_reach(dependencies));
}

std::string stamp_of(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error)) return {};
  const auto written = fs::last_write_time(file, error);
  return fmt::format("{} {}", written.time_since_epoch().count(), fs::file_size(file, error));
}

}  // namespace launchbench::tune
