#include "tune/job/substitution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

bool is_float_literal(const std::string& word) {
  return word.ends_with('f') && parse_real(word.substr(0, word.size() - 1));
}

// The length of the word or the string literal that `text` starts with; 1 for anything else.
std::size_t token_length(std::string_view text) {
  if (text.starts_with('"')) return std::min(text.find('"', 1), text.size() - 1) + 1;
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  return std::max<std::size_t>(
      static_cast<std::size_t>(std::ranges::find_if_not(text, in_word) - text.begin()), 1);
}

// Where the template arguments that open at `open` close; npos if they never do.
std::size_t closing_angle(std::string_view text, std::size_t open) {
  int angles = 0;
  int parentheses = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    parentheses += static_cast<int>(text[at] == '(') - static_cast<int>(text[at] == ')');
    if (parentheses != 0) continue;
    if (opens_template_arguments(text, at)) ++angles;
    // In k<N>>1>, as nowhere in C++, the >> can only be meant as a shift.
    if (text.substr(at).starts_with(">>") && angles == 1) {
      ++at;
    } else if (text[at] == '>' && --angles == 0) {
      return at;
    }
  }
  return std::string_view::npos;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded.
class Substitution {
 public:
  Substitution(const Expression& whole, const Scope& scope, bool evaluates)
      : origin_{whole.origin}, scope_{scope}, evaluates_{evaluates} {
    if (printable(whole.text) != whole.text)
      throw UsageError{origin_ + " must not hold control characters"};
  }

  std::string of(const std::string& text, int depth = 0) {
    if (depth > max_expression_depth) {
      throw UsageError{
          fmt::format("{} is nested more than {} deep", origin_, max_expression_depth)};
    }
    const auto words = words_in(text);
    if (std::ranges::none_of(words, [&](const auto& word) { return scope_.contains(word); }))
      return text;
    if (scope_.contains(text)) return value_of_axis(text);
    return is_expression(text) ? evaluated(text, words) : word_by_word(text, depth);
  }

  std::set<std::string> used;

 private:
  std::string value_of_axis(const std::string& name) {
    used.insert(name);
    return scope_.at(name);
  }

  [[nodiscard]] bool is_expression(const std::string& text) const {
    try {
      static_cast<void>(Expression{origin_, text}.names(scope_));
      return true;
    } catch (const UsageError&) {
      return false;
    }
  }

  std::string evaluated(const std::string& text, const std::vector<std::string>& words) {
    const Expression expression{origin_, text};
    used.merge(expression.names(scope_));
    if (!evaluates_) return text;
    // Without its suffix, 1.0f/n would bring double arithmetic into a float kernel.
    const Number value = expression.number(scope_);
    const bool is_float =
        std::holds_alternative<double>(value) && std::ranges::any_of(words, is_float_literal);
    return to_text(value) + (is_float ? "f" : "");
  }

  std::string word_by_word(const std::string& text, int depth) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const auto close =
          opens_template_arguments(text, at) ? closing_angle(text, at) : std::string::npos;
      if (close != std::string::npos) {
        auto arguments = split_outside_brackets(text.substr(at + 1, close - at - 1), true);
        for (auto& argument : arguments) argument = of(argument, depth + 1);
        result += "<" + join(arguments) + ">";
        at = close + 1;
        continue;
      }
      const std::string token = text.substr(at, token_length(std::string_view{text}.substr(at)));
      at += token.size();
      const bool is_axis = scope_.contains(token) && !result.ends_with("::");
      const std::string value = is_axis ? value_of_axis(token) : token;
      result += is_axis && value.starts_with('-') ? "(" + value + ")" : value;
    }
    return result;
  }

  const std::string& origin_;
  const Scope& scope_;
  bool evaluates_;
};
// NOLINTEND(misc-no-recursion)

// What follows the last =. A macro's value is C++, whose names may be those of axes by chance.
Expression value_of_flag(const std::string& flag) {
  const auto equals = flag.rfind('=');
  const bool has_value = equals != std::string::npos && !flag.starts_with("-D");
  return {"--flag", has_value ? flag.substr(equals + 1) : ""};
}

}  // namespace

std::string substitute(const Expression& text, const Scope& scope) {
  return Substitution{text, scope, true}.of(std::string{trim(text.text)});
}

std::set<std::string> axes_in(const Expression& text, const Scope& scope) {
  Substitution substitution{text, scope, false};
  substitution.of(std::string{trim(text.text)});
  return substitution.used;
}

std::string substitute_in_flag(const std::string& flag, const Scope& scope) {
  std::string text = flag;
  for (const auto& [name, value] : scope) text = replace_all(text, "{" + name + "}", value);
  if (text != flag) return text;
  const Expression value = value_of_flag(flag);
  return flag.substr(0, flag.size() - value.text.size()) + substitute(value, scope);
}

std::set<std::string> axes_in_flag(const std::string& flag, const Scope& scope) {
  std::set<std::string> names;
  for (const auto& [name, value] : scope) {
    if (contains(flag, "{" + name + "}")) names.insert(name);
  }
  return names.empty() ? axes_in(value_of_flag(flag), scope) : names;
}

}  // namespace launchbench::tune
