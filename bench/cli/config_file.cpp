#include "cli/config_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <optional>
#include <sstream>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_config_bytes = 1U << 16U;
constexpr std::size_t max_statement_lines = 1000;

using Lines = std::vector<std::string>;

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

// `lines_before` is where the parsed text starts in the file.
std::vector<ConfigEntry> entries_in(const toml::table& table, std::size_t lines_before,
                                    const ConfigFile& file) {
  std::vector<std::pair<ConfigEntry, const toml::node*>> found;
  for (const auto& [key, node] : table) {
    const std::size_t line = lines_before + key.source().begin.line;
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

struct Statement {
  std::optional<toml::table> parsed{};
  std::size_t length{1};  ///< In lines.
  std::size_t error_line{1};
  std::string error{};
};

// The fewest lines from `first` on that are TOML by themselves.
Statement statement_at(const Lines& lines, std::size_t first) {
  Statement statement;
  std::string text;
  const std::size_t most = std::min(max_statement_lines, lines.size() - first);
  for (std::size_t length = 1; length <= most; ++length) {
    text += lines[first + length - 1] + "\n";
    try {
      return {toml::parse(text), length};
    } catch (const toml::parse_error& error) {
      statement = {.error_line = error.source().begin.line,
                   .error = std::string{error.description()}};
      if (!contains(statement.error, "end-of-file")) break;
    }
  }
  return statement;
}

// Version 0.1.0 took values without quotes, through CLI11. Moves `at` past an array's other lines.
std::optional<ConfigEntry> loose_entry_at(const Lines& lines, std::size_t& at) {
  const auto bare = [&](std::size_t index) {
    return std::string{trim(std::string_view{lines[index]}.substr(0, lines[index].find('#')))};
  };
  const std::size_t first = at;
  std::string text = bare(first);
  const auto equals = text.find('=');
  if (!is_identifier(replace_all(std::string{trim(text.substr(0, equals))}, "-", "_")))
    return std::nullopt;
  if (equals != std::string::npos && trim(text.substr(equals + 1)).starts_with('[')) {
    while (!text.ends_with(']') && at + 1 < lines.size()) text += bare(++at);
    if (!text.ends_with(']')) return std::nullopt;
    if (text.ends_with(",]")) text.erase(text.size() - 2, 1);
  }
  const auto is_odd = [&](char quote) { return std::ranges::count(text, quote) % 2 == 1; };
  if (is_odd('"') || is_odd('\'') || text.ends_with('=')) return std::nullopt;
  std::istringstream stream{text};
  const auto items = CLI::ConfigTOML{}.from_config(stream);
  if (items.size() != 1) return std::nullopt;
  return ConfigEntry{items.front().name, items.front().inputs, first + 1, false};
}

}  // namespace

ConfigFile::ConfigFile(fs::path path) : path_{std::move(path)} {
  std::string text =
      replace_all(replace_all(read_file(path_, max_config_bytes), "\r\n", "\n"), "\r", "\n");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (contains(text, {"\0", 1})) throw UsageError{path_.string() + ": it is not UTF-8 text"};
  try {
    toml::table root = toml::parse(text);
    if (const toml::node* tables = root.get("variant")) {
      if (!tables->is_array_of_tables())
        refuse(tables->source().begin.line, "write each variant under [[variant]]");
      for (const toml::node& table : *tables->as_array())
        variants_.push_back({table.source().begin.line, entries_in(*table.as_table(), 0, *this)});
      root.erase("variant");
    }
    const toml::table* enclosing = root.size() == 1 ? root.begin()->second.as_table() : nullptr;
    if (enclosing != nullptr)
      open_table(root.begin()->first.source().begin.line, std::string{root.begin()->first.str()});
    entries_ = entries_in(enclosing != nullptr ? *enclosing : root, 0, *this);
  } catch (const toml::parse_error& error) {
    // Version 0.1.0 had no variants, so its looser form does not apply.
    if (contains(text, "[[variant]]"))
      refuse(error.source().begin.line, std::string{error.description()});
    Lines lines;
    for (std::istringstream stream{text}; stream.peek() != EOF;)
      std::getline(stream, lines.emplace_back());
    read_by_statement(lines);
  }
}

// A file that is not TOML as a whole may still be one that version 0.1.0 read.
void ConfigFile::read_by_statement(const Lines& lines) {
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::size_t first = at;
    const std::string_view start = trim(lines[at]);
    if (start.starts_with(';')) warn(first + 1, "start a comment with #");
    if (start.empty() || start.starts_with('#') || start.starts_with(';')) continue;
    const Statement statement = statement_at(lines, first);
    if (statement.parsed && start.starts_with('[')) {
      open_table(first + 1, std::string{statement.parsed->begin()->first.str()});
    } else if (statement.parsed) {
      std::ranges::move(entries_in(*statement.parsed, first, *this), std::back_inserter(entries_));
      at += statement.length - 1;
    } else if (const auto loose = loose_entry_at(lines, at)) {
      entries_.push_back(*loose);
    } else {
      refuse(first + statement.error_line, statement.error);
    }
  }
}

void ConfigFile::open_table(std::size_t line, const std::string& name) {
  if (std::exchange(in_table_, true) || !entries_.empty()) refuse(line, table_refusal(name));
  warn(line, fmt::format("the table has no meaning; delete [{}]", shorten(name)));
}

void ConfigFile::warn(std::size_t line, const std::string& advice) {
  warnings_.push_back(fmt::format("{}, line {}: warning: {}", path_.string(), line, advice));
}

void ConfigFile::refuse(std::size_t line, const std::string& cause) const {
  throw UsageError{fmt::format("{}, line {}: {}", path_.string(), line, printable(cause))};
}

std::string as_toml(const ConfigEntry& entry) {
  std::vector<std::string> quoted;
  for (const auto& value : entry.values) {
    const std::string escaped = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
    quoted.push_back(value == "true" || value == "false" ? value : '"' + escaped + '"');
  }
  return fmt::format("{} = {}", entry.key,
                     quoted.size() == 1 ? quoted.front() : "[" + join(quoted) + "]");
}

}  // namespace launchbench
