#include "cli/config_arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "cli/config_file.hpp"
#include "core/text.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_name_bytes = 100;

struct Setting {
  const CLI::Option* option;
  std::string name;  ///< The option's long name, or "file".
  ConfigEntry entry;

  [[nodiscard]] bool is_list() const {
    return option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
  }
};

Setting setting_for(const ConfigEntry& entry, const CLI::App& app, const ConfigFile& file) {
  const std::string key = replace_all(entry.key, "_", "-");
  const std::string flag = key.size() == 1 ? "-" + key : "--" + key;
  const CLI::Option* option = app.get_option_no_throw(key == "file" ? key : flag);
  if (option == nullptr || key == "config") {
    file.refuse(entry.line, fmt::format("unknown option '{}'", shorten(entry.key)));
  }
  Setting setting{option, option->get_single_name(), entry};
  if (!setting.is_list() && entry.values.size() != 1) {
    file.refuse(entry.line, fmt::format("'{}' takes one value; put it in quotes", entry.key));
  }
  return setting;
}

// Axes, macros and variables are overridden one by one, and any other option as a whole.
std::string subject_of(const std::string& option, const std::string& value) {
  if (option == "expect") return "reference";  // Either one replaces the other.
  if (option == "entry") return "kernel";
  if (option != "axis" && option != "define" && option != "set") return option;
  std::string name = split(value, '=').front();
  if (option == "axis" && (name == "block" || name == "grid")) return name;
  return option + " " + name;
}

void require_no_conflict(const Setting& setting, const ConfigFile& file) {
  std::map<std::string, std::string> values;
  for (const auto& value : setting.entry.values) {
    const std::string subject = subject_of(setting.name, value);
    if (!contains(subject, " ")) continue;
    if (values.try_emplace(subject, value).first->second != value) {
      file.refuse(setting.entry.line,
                  fmt::format("{} is given twice, with different values", shorten(subject)));
    }
  }
}

std::vector<Setting> settings_in(const std::vector<ConfigEntry>& entries, const ConfigFile& file,
                                 const CLI::App& app) {
  std::vector<Setting> settings;
  for (const ConfigEntry& entry : entries) {
    Setting setting = setting_for(entry, app, file);
    const auto earlier = std::ranges::find(settings, setting.option, &Setting::option);
    if (earlier != settings.end()) {
      file.refuse(entry.line, fmt::format("'{}' is the same option as '{}' on line {}; keep one",
                                          entry.key, earlier->entry.key, earlier->entry.line));
    }
    require_no_conflict(setting, file);
    settings.push_back(std::move(setting));
  }
  return settings;
}

std::set<std::string> subjects_given(const CLI::App& app) {
  std::set<std::string> subjects;
  for (const CLI::Option* option : app.get_options()) {
    for (const auto& value : option->results())
      subjects.insert(subject_of(option->get_single_name(), value));
  }
  if (app.count("--expect") > 0) subjects.insert({"reference-block", "reference-grid"});
  return subjects;
}

std::string from_folder(const fs::path& folder, const std::string& option,
                        const std::string& value) {
  if (value.empty()) return value;
  if (option == "out" || option == "trace") return fs::path{replace_all(folder, "%", "%%")} / value;
  if (option == "file" || option == "include" || option == "nsys" || option == "capture")
    return folder / value;
  return value;
}

std::vector<std::string> arguments_for(const std::vector<Setting>& settings,
                                       const std::set<std::string>& overridden,
                                       const ConfigFile& file) {
  std::vector<std::string> arguments;
  for (const Setting& setting : settings) {
    for (const auto& written : setting.entry.values) {
      if (overridden.contains(setting.name) ||
          overridden.contains(subject_of(setting.name, written)))
        continue;
      const std::string value = from_folder(file.folder(), setting.name, written);
      if (setting.name == "file") {
        arguments.push_back(value.starts_with('-') ? "./" + value : value);
      } else if (setting.option->get_expected_max() == 0) {
        arguments.push_back(fmt::format("--{}={}", setting.name, value));
      } else {
        arguments.insert(arguments.end(), {"--" + setting.name, value});
      }
    }
  }
  return arguments;
}

// Removes the name from the table's entries.
std::string take_name(ConfigTable& table, const ConfigFile& file) {
  const auto entry = std::ranges::find(table.entries, "name", &ConfigEntry::key);
  if (entry == table.entries.end() || entry->values.size() != 1)
    file.refuse(table.line, "a [[variant]] needs a name");
  std::string name = entry->values.front();
  if (name.empty() || name.size() > max_name_bytes || printable(name) != name ||
      trim(name) != name || name.find_first_of("/,:=") != std::string::npos) {
    file.refuse(entry->line,
                fmt::format("a name has 1 to {} bytes, and none of / , : =", max_name_bytes));
  }
  table.entries.erase(entry);
  return name;
}

// What a variant's own settings replace. An empty list replaces too.
std::set<std::string> subjects_of_variant(const std::vector<Setting>& settings,
                                          const ConfigFile& file) {
  static const std::set<std::string> allowed{
      "file", "kernel", "entry",   "link",        "args",  "axis",   "block",
      "grid", "shared", "cluster", "cooperative", "where", "define", "include",
      "flag", "set",    "tunable", "bytes",       "flops"};
  std::set<std::string> subjects;
  for (const Setting& setting : settings) {
    if (!allowed.contains(setting.name))
      file.refuse(setting.entry.line,
                  fmt::format("'{}' is for the whole job; put it before the first [[variant]]",
                              setting.entry.key));
    if (setting.name == "entry" && std::ranges::count(settings, "kernel", &Setting::name) > 0)
      file.refuse(setting.entry.line, "give a variant a kernel or an entry, not both");
    if (setting.entry.values.empty()) subjects.insert(setting.name);
    for (const auto& value : setting.entry.values) subjects.insert(subject_of(setting.name, value));
  }
  return subjects;
}

}  // namespace

ConfigArguments arguments_in_config(const CLI::App& app, const Options& given) {
  const ConfigFile file{given.tune.config};
  const auto overridden = subjects_given(app);
  const auto defaults = settings_in(file.entries(), file, app);
  ConfigArguments config{arguments_for(defaults, overridden, file)};
  std::set<std::string> names;
  for (ConfigTable table : file.variants()) {
    const std::string name = take_name(table, file);
    if (!names.insert(name).second)
      file.refuse(table.line, fmt::format("two variants are called '{}'", name));
    const auto own = settings_in(table.entries, file, app);
    auto replaced = subjects_of_variant(own, file);
    replaced.insert(overridden.begin(), overridden.end());
    auto arguments = arguments_for(defaults, replaced, file);
    std::ranges::copy(arguments_for(own, overridden, file), std::back_inserter(arguments));
    config.variants.emplace_back(name, std::move(arguments));
  }
  return config;
}

}  // namespace launchbench
