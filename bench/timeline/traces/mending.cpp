#include "timeline/traces/mending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace launchbench::timeline {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr std::size_t longest_key = 100;

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.size(), text.find_first_not_of(spaces)));
}

bool starts_with_a_key(std::string_view text) {
  if (!text.starts_with('"')) return false;
  const std::size_t end = text.substr(0, longest_key).find('"', 1);
  return end != text.npos && after_spaces(text.substr(end + 1)).starts_with(':');
}

class Mender {
 public:
  explicit Mender(std::string_view text) : rest_{text} {}

  /// Gives whether the value was whole.
  bool copy_value() {
    while (!rest_.empty()) {
      const char next = rest_.front();
      if (next == '"') {
        if (!copy_string()) return false;
      } else if (is_in_a_word(next)) {
        copy_word();
        if (rest_.empty()) return false;
      } else {
        copy_punctuation();
      }
      if (open_.empty()) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }

  std::string json;

 private:
  static bool is_in_a_word(char each) {
    return std::string_view{" \t\r\n,:[]{}\""}.find(each) == std::string_view::npos;
  }

  char take() {
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  void copy_punctuation() {
    const char next = take();
    json += next;
    if (next == '{' || next == '[') open_ += next;
    if ((next == '}' || next == ']') && !open_.empty()) open_.pop_back();
    if (next == '{' || next == ',' || next == ':') awaits_a_key_ = next != ':';
  }

  void copy_word() {
    std::string word;
    while (!rest_.empty() && is_in_a_word(rest_.front())) word += take();
    const bool is_a_number = word.find_first_not_of("0123456789+-.eE") == word.npos;
    json += is_a_number || word == "true" || word == "false" ? word : "null";
  }

  // A quote that is part of a name is not followed by what must follow a string.
  [[nodiscard]] bool ends_the_string(std::string_view after_the_quote) const {
    const std::string_view next = after_spaces(after_the_quote);
    if (next.empty()) return true;
    const bool is_in_a_list = open_.ends_with('[');
    if (awaits_a_key_ && !is_in_a_list) return next.starts_with(':');
    const std::string_view then = after_spaces(next.substr(1));
    if (next.starts_with(is_in_a_list ? ']' : '}'))
      return then.empty() || then.starts_with(',') || then.starts_with('}') ||
             then.starts_with(']');
    return next.starts_with(',') &&
           (is_in_a_list || then.empty() || then.starts_with('}') || starts_with_a_key(then));
  }

  bool copy_string() {
    json += take();
    while (!rest_.empty()) {
      const char next = take();
      if (next == '"' && ends_the_string(rest_)) {
        json += next;
        return true;
      }
      // Any other backslash is taken for one of a Windows path.
      const bool is_an_escape =
          next == '\\' && (rest_.starts_with('\\') ||
                           (rest_.starts_with('"') && !ends_the_string(rest_.substr(1))));
      if (is_an_escape) {
        json += {next, take()};
      } else if (next == '"' || next == '\\' || static_cast<unsigned char>(next) < ' ') {
        json += fmt::format("\\u{:04x}", static_cast<unsigned char>(next));
      } else {
        json += next;
      }
    }
    return false;
  }

  std::string_view rest_;
  std::string open_;  // The brackets.
  bool awaits_a_key_{false};
};

}  // namespace

std::optional<Mended> mend_value(std::string_view text) {
  Mender mender{text};
  if (!mender.copy_value()) return std::nullopt;
  return Mended{std::move(mender.json), text.size() - mender.bytes_left()};
}

}  // namespace launchbench::timeline
