#include "cli/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <optional>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_config_bytes = 1U << 16U;

std::optional<std::string> text_of(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
  if (const auto* truth = value.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* real = value.as_floating_point()) {
    // 2.0 must stay a real, as an argument.
    const std::string digits = fmt::format("{}", real->get());
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  return std::nullopt;
}

std::string table_refusal(std::string_view name) {
  return fmt::format(
      "unknown table '{}'; options are keys at the top of the file, or under [[variant]]",
      shorten(name));
}

std::vector<ConfigEntry> entries_in(const toml::table& table, const ConfigFile& file) {
  std::vector<std::pair<ConfigEntry, const toml::node*>> found;
  for (const auto& [key, node] : table) {
    const std::size_t line = key.source().begin.line;
    found.emplace_back(ConfigEntry{.key = std::string{key.str()}, .line = line}, &node);
  }
  std::ranges::sort(found, {}, [](const auto& each) { return each.first.line; });
  std::vector<ConfigEntry> entries;
  for (auto& [entry, node] : found) {
    if (node->is_table() || node->is_array_of_tables())
      file.refuse(entry.line, table_refusal(entry.key));
    std::vector<const toml::node*> items{node};
    if (const auto* array = node->as_array()) {
      items.clear();
      for (const toml::node& item : *array) items.push_back(&item);
    }
    for (const toml::node* item : items) {
      const auto text = text_of(*item);
      if (!text)
        file.refuse(entry.line,
                    fmt::format("'{}' takes text, a number, true or false", shorten(entry.key)));
      entry.values.push_back(*text);
    }
    entries.push_back(std::move(entry));
  }
  return entries;
}

toml::table parse(const std::string& text, const ConfigFile& file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    file.refuse(error.source().begin.line,
                fmt::format("this is not TOML, which has text in quotes and each key once. {}",
                            error.description()));
  }
}

}  // namespace

ConfigFile::ConfigFile(fs::path path) : path_{std::move(path)} {
  const std::string text = read_file(path_, max_config_bytes);
  if (contains(text, {"\0", 1})) throw UsageError{path_.string() + ": it is not UTF-8 text"};
  toml::table root = parse(replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n"), *this);
  if (const toml::node* tables = root.get("variant")) {
    if (!tables->is_array_of_tables())
      refuse(tables->source().begin.line, "write each variant under [[variant]]");
    for (const toml::node& table : *tables->as_array())
      variants_.push_back({table.source().begin.line, entries_in(*table.as_table(), *this)});
    root.erase("variant");
  }
  entries_ = entries_in(root, *this);
}

void ConfigFile::refuse(std::size_t line, const std::string& cause) const {
  throw UsageError{fmt::format("{}, line {}: {}", path_.string(), line, printable(cause))};
}

}  // namespace launchbench
