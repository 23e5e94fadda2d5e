#include "tune/compile/blame.hpp"

#include <algorithm>
#include <cctype>
#include <optional>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "tune/compile/compiler.hpp"

namespace launchbench::tune {
namespace {

std::optional<std::size_t> member_on_line(const std::string& number) {
  if (number.empty() || number.size() > 6) return std::nullopt;
  const auto line = parse_integer(number).value_or(0);
  return line > 0 ? std::optional{static_cast<std::size_t>(line - 1)} : std::nullopt;
}

// The front end says "--kernel(3): error", or ends an instantiation's story "at line 3 of
// --kernel".
std::optional<std::size_t> member_by_line(const std::string& error) {
  for (const std::string file : {"--kernel", "--entry", "--reference"}) {
    if (error.starts_with(file + "(")) {
      const std::size_t start = file.size() + 1;
      return member_on_line(error.substr(start, error.find(')') - start));
    }
    if (const auto end = error.rfind(" of " + file); end != std::string::npos && end > 0) {
      const std::size_t start = error.rfind(' ', end - 1) + 1;
      return member_on_line(error.substr(start, end - start));
    }
  }
  return std::nullopt;
}

// The demangler writes 32u where the user wrote 32.
std::vector<std::string> plain_words(const std::string& name) {
  auto words = words_in(replace_all(name, "-", " minus "));
  for (auto& word : words) {
    if (std::isdigit(static_cast<unsigned char>(word.front())) != 0)
      word.erase(word.find_last_not_of("ul") + 1);
  }
  return words;
}

// ptxas says "Entry function '_Z...' uses too much shared data".
std::optional<std::size_t> member_by_symbol(const std::string& error,
                                            const std::vector<BinaryKey>& keys) {
  const auto parts = split(error, '\'');
  if (parts.size() < 3 || !parts.front().ends_with("Entry function")) return std::nullopt;
  const auto name = plain_words(name_without_parameters(parts[1]));
  const auto is_it = [&](const BinaryKey& key) { return plain_words(key.function) == name; };
  if (std::ranges::count_if(keys, is_it) != 1) return std::nullopt;
  return std::ranges::find_if(keys, is_it) - keys.begin();
}

std::optional<std::size_t> member_at_fault(const std::string& error,
                                           const std::vector<BinaryKey>& keys) {
  auto member = member_by_line(error);
  if (!member) member = member_by_symbol(error, keys);
  return member && *member < keys.size() ? member : std::nullopt;
}

// Our lines stand under the name "launchbench", or under that of an option.
bool is_in_our_code(const std::string& error) {
  return error.starts_with("launchbench(") || error.starts_with("launchbench:") ||
         error.starts_with("--");
}

}  // namespace

std::map<std::size_t, std::string> blame(const std::string& log,
                                         const std::vector<BinaryKey>& keys) {
  std::map<std::size_t, std::string> errors;
  for (const auto& error : each_error_in(log)) {
    if (const auto member = member_at_fault(error, keys)) errors[*member] += error + "\n";
  }
  return errors;
}

bool may_be_the_files_fault(const std::string& log, const std::vector<BinaryKey>& keys) {
  const auto errors = each_error_in(log);
  const auto has_owner = [&](const std::string& error) {
    return member_at_fault(error, keys).has_value();
  };
  if (std::ranges::all_of(errors, has_owner)) return false;
  // One binary's log is clear enough, unless it involves our code.
  return keys.size() > 1 || std::ranges::any_of(errors, has_owner) ||
         std::ranges::any_of(errors, is_in_our_code);
}

}  // namespace launchbench::tune
