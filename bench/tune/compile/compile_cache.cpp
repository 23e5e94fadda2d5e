#include "tune/compile/compile_cache.hpp"

#include <algorithm>
#include <sstream>

#include "core/digest.hpp"
#include "core/json.hpp"
#include "tune/compile/source_file.hpp"

namespace launchbench::tune {
namespace {

constexpr std::uintmax_t max_cache_bytes = std::uintmax_t{2} << 30U;
constexpr const char* entry_suffix = ".variant";
constexpr const char* contents_suffix = ".compiled";

// A NUL ends each item, and an empty item each list. JSON would not keep a path that is not UTF-8.
std::string text_of_lists(const Dependencies& dependencies) {
  std::string text;
  for (const auto* list : {&dependencies.files, &dependencies.folders, &dependencies.names}) {
    for (const std::string& item : *list) text += item + '\0';
    text += '\0';
  }
  return text;
}

Dependencies lists_in(const std::string& text) {
  Dependencies dependencies;
  std::istringstream items{text};
  for (auto* list : {&dependencies.files, &dependencies.folders, &dependencies.names}) {
    for (std::string item; std::getline(items, item, '\0') && !item.empty();) list->insert(item);
  }
  return dependencies;
}

}  // namespace

CompileCache::CompileCache(std::optional<fs::path> folder, fs::path scratch)
    : folder_{std::move(folder)}, scratch_{std::move(scratch)} {
  try {
    if (!folder_) return;
    // Workers run what is in it.
    create_private_folder(*folder_);
    trim();
  } catch (const fs::filesystem_error&) {
    folder_.reset();
  }
}

void CompileCache::trim() const {
  struct File {
    fs::file_time_type written;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;  // Another run may be trimming too.
  for (const auto& file : fs::directory_iterator{folder_.value_or("")}) {
    if (file.path().extension() != entry_suffix && file.path().extension() != contents_suffix)
      continue;
    const File found{file.last_write_time(error), file.file_size(error), file.path()};
    if (!error) files.push_back(found);
  }
  std::ranges::sort(files, std::greater{}, &File::written);
  std::uintmax_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > max_cache_bytes) fs::remove(file.path, error);
  }
}

// The binaries of one compilation share its files, which are named by their contents.
std::string CompileCache::keep(const std::string& contents) const {
  std::string digest = digest_of(contents);
  const fs::path path = folder_.value_or("") / (digest + contents_suffix);
  const std::scoped_lock lock{writing_};
  if (!fs::exists(path)) write_file(path, contents);
  return digest;
}

std::string CompileCache::contents_of(const std::string& digest) const {
  const fs::path path =
      folder_.value_or("") / (fs::path{digest}.filename().string() + contents_suffix);
  std::string contents = read_file(path, max_code_bytes);
  if (digest_of(contents) == digest) return contents;
  fs::remove(path);
  throw std::runtime_error{"it is damaged"};
}

fs::path CompileCache::copy_out(const std::string& digest) const {
  if (digest.empty()) return {};
  fs::path copy = scratch_ / (fs::path{digest}.filename().string() + contents_suffix);
  const std::scoped_lock lock{writing_};
  if (!fs::exists(copy)) write_file(copy, contents_of(digest));
  return copy;
}

std::shared_ptr<const Dependencies> CompileCache::dependencies_now(const std::string& lists) const {
  const std::scoped_lock lock{looking_};
  auto& known = looked_at_[lists];
  if (known) return known;
  Dependencies dependencies = lists_in(contents_of(lists));
  dependencies.digest = current_digest(dependencies);
  known = std::make_shared<const Dependencies>(std::move(dependencies));
  return known;
}

std::optional<Built> CompileCache::find(const std::string& key) const {
  if (!folder_ || !fs::exists(*folder_ / (key + entry_suffix))) return std::nullopt;
  try {
    // The entry's own contents are checked like the rest.
    const Json entry = Json::parse(contents_of(read_file(*folder_ / (key + entry_suffix), 1024)));
    if (entry.at("key") != key) return std::nullopt;
    const auto dependencies = dependencies_now(entry.at("dependencies"));
    if (entry.at("dependencies_digest") != dependencies->digest) return std::nullopt;
    return Built{.unit = {.compiler = entry.at("compiler"),
                          .log = contents_of(entry.at("log")),
                          .cubin = copy_out(entry.at("cubin")),
                          .library = copy_out(entry.at("library")),
                          .dependencies = dependencies},
                 .member = entry.at("member"),
                 .error_is_its_own = entry.at("cubin").get<std::string>().empty()};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

void CompileCache::store(const std::string& key, const Built& built) const {
  if (!folder_ || !built.unit.dependencies) return;
  // Any other failure may be the machine's, such as a full disk.
  if (built.unit.cubin.empty() && !built.error_is_its_own) return;
  const auto keep_file = [&](const fs::path& file) {
    return file.empty() ? "" : keep(read_file(file, max_code_bytes));
  };
  try {
    const Json entry{{"key", key},
                     {"compiler", built.unit.compiler},
                     {"log", keep(built.unit.log)},
                     {"cubin", keep_file(built.unit.cubin)},
                     {"library", keep_file(built.unit.library)},
                     {"dependencies", keep(text_of_lists(*built.unit.dependencies))},
                     {"dependencies_digest", built.unit.dependencies->digest},
                     {"member", built.member}};
    write_file(*folder_ / (key + entry_suffix), keep(dump(entry)));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // It is compiled again next time.
  }
}

}  // namespace launchbench::tune
