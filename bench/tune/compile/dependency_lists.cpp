#include "tune/compile/dependency_lists.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <sstream>

#include "core/text.hpp"
#include "tune/compile/source_file.hpp"

namespace launchbench::tune {
namespace {

// NVRTC has no -M, but passes this to its front end, which then names each header on standard
// error. Releases 12.4 to 13.2 do; with one that does not, nothing is cached.
constexpr const char* nvrtc_option = "-Xcudafe=-H";
constexpr const char* nvrtc_first_header = "__nv_nvrtc_builtin_header.h";
constexpr const char* nvrtc_headers_file = "nvrtc.headers";
constexpr const char* nvrtc_folders_file = "nvrtc.folders";

class StandardErrorTo {
 public:
  explicit StandardErrorTo(const char* file) {
    const FileDescriptor target{open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    dup2(target.get(), STDERR_FILENO);
  }
  StandardErrorTo(const StandardErrorTo&) = delete;
  StandardErrorTo& operator=(const StandardErrorTo&) = delete;
  ~StandardErrorTo() {
    std::fflush(stderr);
    dup2(before_.get(), STDERR_FILENO);
  }

 private:
  FileDescriptor before_{dup(STDERR_FILENO)};
};

std::string take_file(const fs::path& file) {
  if (!fs::exists(file)) return {};
  std::string contents = read_file(file, max_source_bytes);
  fs::remove(file);
  return contents;
}

std::set<std::string> lines_of(const std::string& text) {
  auto lines = split(text, '\n');
  std::erase(lines, "");
  return {lines.begin(), lines.end()};
}

// A rule for make is "target: file file ...", with a backslash before a line's end, a space or a #.
std::set<std::string> files_in_rule(std::string rule) {
  rule = replace_all(replace_all(rule, "\\\n", " "), "\n", " ");
  rule = replace_all(replace_all(rule, "\\#", "#"), "$$", "$");
  // No line's end is left, so one can stand in for a space within a name.
  rule = replace_all(rule, "\\ ", "\n");
  std::set<std::string> files;
  for (const std::string& word : split(rule, ' ')) {
    if (!word.empty() && !word.ends_with(':')) files.insert(replace_all(word, "\n", " "));
  }
  return files;
}

bool is_linkers_input(const std::string& line) {
  std::error_code ignored;
  return line.starts_with('/') && fs::is_regular_file(line, ignored);
}

// Gives the log without these lists.
std::string take_lists_in_log(const std::string& log, Dependencies& listed) {
  std::string rest;
  bool in_folders = false;
  std::istringstream lines{log};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#include ") && line.ends_with("search starts here:")) {
      in_folders = true;
    } else if (line == "End of search list.") {
      in_folders = false;
    } else if (in_folders) {
      listed.folders.emplace(trim(line));
    } else if (line.starts_with("ignoring ") && line.ends_with('"')) {
      // A folder that is missing now may be there next time.
      const std::size_t start = line.find('"') + 1;
      listed.folders.insert(line.substr(start, line.size() - 1 - start));
    } else if (is_linkers_input(line)) {
      // A shared library is read afresh by each worker, but the others become part of the code.
      if (!contains(fs::path{line}.filename().string(), ".so")) listed.files.insert(line);
    } else if (!line.ends_with("duplicates a system directory")) {
      rest += line + "\n";
    }
  }
  return rest;
}

}  // namespace

NvrtcOutput compile_and_list(const std::string& source, const std::string& file_name,
                             const std::vector<std::string>& options) {
  std::vector<std::string> folders;
  for (const std::string& option : options) {
    if (option.starts_with("-I")) folders.push_back(option.substr(2));
  }
  write_file(nvrtc_folders_file, join(folders, "\n"));

  const StandardErrorTo list{nvrtc_headers_file};
  std::vector<std::string> listing = options;
  listing.emplace_back(nvrtc_option);
  NvrtcOutput output = compile_with_nvrtc(source, file_name, listing);
  const bool refuses_option = !output.succeeded && contains(output.log, nvrtc_option);
  return refuses_option ? compile_with_nvrtc(source, file_name, options) : output;
}

std::optional<Dependencies> take_lists(const fs::path& folder, std::string& log) {
  Dependencies listed{.files = lines_of(take_file(folder / nvrtc_headers_file)),
                      .folders = lines_of(take_file(folder / nvrtc_folders_file))};
  bool has_headers = listed.files.contains(nvrtc_first_header);
  for (const fs::path& file : std::vector<fs::path>{fs::directory_iterator{folder}, {}}) {
    if (file.extension() != ".d") continue;
    listed.files.merge(files_in_rule(take_file(file)));
    has_headers = true;
  }
  log = take_lists_in_log(log, listed);
  if (!has_headers || listed.folders.empty()) return std::nullopt;
  return listed;
}

}  // namespace launchbench::tune
