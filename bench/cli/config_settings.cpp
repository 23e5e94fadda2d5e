#include "cli/config_settings.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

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

std::string flag_for(const std::string& name) {
  if (name == "file") return name;
  return (name.size() == 1 ? "-" : "--") + name;
}

Setting setting_for(const ConfigEntry& entry, const CLI::App& app, const ConfigFile& file) {
  const std::string key = replace_all(entry.key, "_", "-");
  const CLI::Option* option = app.get_option_no_throw(flag_for(key));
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

OptionValues in_force(const std::vector<Setting>& settings, const std::set<std::string>& overridden,
                      const ConfigFile& file) {
  OptionValues kept;
  for (const Setting& setting : settings) {
    if (overridden.contains(setting.name)) continue;
    ConfigEntry entry{.key = setting.name, .line = setting.entry.line};
    for (const auto& written : setting.entry.values) {
      if (!overridden.contains(subject_of(setting.name, written)))
        entry.values.push_back(from_folder(file.folder(), setting.name, written));
    }
    if (!entry.values.empty()) kept.push_back(std::move(entry));
  }
  return kept;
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

ConfigSettings settings_of(const ConfigFile& file, const CLI::App& app) {
  const auto overridden = subjects_given(app);
  const auto defaults = settings_in(file.entries(), file, app);
  ConfigSettings config{in_force(defaults, overridden, file)};
  std::set<std::string> names;
  for (ConfigTable table : file.variants()) {
    const std::string name = take_name(table, file);
    if (!names.insert(name).second)
      file.refuse(table.line, fmt::format("two variants are called '{}'", name));
    const auto own = settings_in(table.entries, file, app);
    auto replaced = subjects_of_variant(own, file);
    replaced.insert(overridden.begin(), overridden.end());
    OptionValues whole = in_force(defaults, replaced, file);
    std::ranges::copy(in_force(own, overridden, file), std::back_inserter(whole));
    config.of_variants.emplace_back(name, std::move(whole));
  }
  return config;
}

void set_options(const OptionValues& settings, const ConfigFile& file, CLI::App& app) {
  for (const ConfigEntry& entry : settings) {
    CLI::Option* option = app.get_option(flag_for(entry.key));
    try {
      option->add_result(entry.values);
      option->run_callback();
    } catch (const CLI::Error& error) {
      file.refuse(entry.line, error.what());
    }
  }
}

}  // namespace launchbench
