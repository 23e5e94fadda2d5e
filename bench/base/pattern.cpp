// libc's regcomp takes exponential time on some short expressions, such as (^|$|a?){24}*, and
// regexec on back-references. libstdc++ has a mode that follows all ways of matching at once, and
// so takes the length of the text times the size of the expression. Only its ECMAScript grammar
// knows \b and \w, so the expression is rewritten in that.
#include "base/pattern.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string_view>
#include <vector>

// Under a sanitizer, g++ wrongly finds such values in this header.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <regex>
#pragma GCC diagnostic pop

namespace launchbench {
namespace {

// The library recurses along an expression and into its groups, and writes each counted repeat out.
constexpr std::size_t most_bytes = 8192;
constexpr std::size_t most_groups = 256;
constexpr double most_parts = 20'000;
constexpr std::string_view special_marks = R"(.[]\(){}*+?|^$)";

[[noreturn]] void refuse(const std::string& cause) {
  throw std::invalid_argument{"is not a valid regular expression: " + cause};
}

[[noreturn]] void refuse_size() {
  throw std::invalid_argument{
      "is too large: the limits are 8192 bytes, 256 groups, and 20000 parts with its counted "
      "repeats written out"};
}

bool is_among(std::string_view marks, char c) {
  return marks.find(c) != std::string_view::npos;
}

std::string literally(char c) {
  return is_among(special_marks, c) ? std::string{'\\', c} : std::string{c};
}

/// From POSIX's grammar to ECMAScript's.
class Rewriter {
 public:
  explicit Rewriter(std::string_view expression) : rest_{expression} {
    while (!rest_.empty()) take_part();
    if (parts_.size() > 1) refuse("a ( is not closed");
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  char take() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  // Up to the end of the first `end`.
  std::string take_through(std::string_view end, const char* cause) {
    const std::size_t at = rest_.find(end);
    if (at == std::string_view::npos) refuse(cause);
    const std::string taken{rest_.substr(0, at + end.size())};
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void take_part() {
    const char c = take();
    if (c == '(') {
      open_group();
    } else if (c == ')' && parts_.size() > 1) {
      close_group();
    } else if (c == '{') {
      take_count();
    } else if (is_among("*+?", c)) {
      repeat({c}, 1);
    } else if (is_among("|^$", c)) {
      add_mark({c});
    } else if (c == '\\') {
      take_escape();
    } else if (c == '[') {
      add_item(take_brackets(), 1);
    } else {
      add_item(c == '.' ? "." : literally(c), 1);
    }
  }

  void count_parts(double more) {
    parts_.back() += more;
    if (parts_.back() > most_parts) refuse_size();
  }

  void add_item(const std::string& text, double parts) {
    text_ += text;
    count_parts(parts);
    last_item_parts_ = parts;
    is_repeated_ = false;
  }

  // Unlike an item, it cannot be repeated.
  void add_mark(const std::string& text) {
    add_item(text, 1);
    last_item_parts_ = 0;
  }

  void open_group() {
    if (++groups_ > most_groups) refuse_size();
    parts_.push_back(0);
    add_mark("(?:");
  }

  void close_group() {
    const double within = parts_.back();
    parts_.pop_back();
    add_item(")", within);
  }

  void repeat(const std::string& text, double copies) {
    if (last_item_parts_ == 0) refuse("nothing stands before " + text + " to repeat");
    // ECMAScript would take the ? of a+? as part of the +.
    text_ += is_repeated_ && text == "?" ? "{0,1}" : text;
    // Each copy comes with a way round it or back to it.
    const double parts = (last_item_parts_ + 1) * copies;
    count_parts(parts - last_item_parts_);
    last_item_parts_ = parts;
    is_repeated_ = true;
  }

  void take_count() {
    std::string count = take_through("}", "a { is not closed");
    if (count.starts_with(',')) count.insert(0, "0");
    char* after_low = nullptr;
    const auto low = static_cast<double>(std::strtoul(count.c_str(), &after_low, 10));
    const bool has_high = *after_low == ',';
    const auto high = static_cast<double>(has_high ? std::strtoul(after_low + 1, nullptr, 10) : 0);
    // a{2,} is written out as aaa*.
    repeat("{" + count, std::max({has_high && high == 0 ? low + 1 : low, high, 1.0}));
  }

  void take_escape() {
    if (rest_.empty()) refuse("it ends in a backslash");
    const char c = take();
    if (is_among("123456789", c)) refuse("back-references are not supported");
    if (is_among("dDwWsS", c)) {
      add_item({'\\', c}, 1);
    } else if (is_among("bB", c)) {
      add_mark({'\\', c});
    } else if (is_among("<>", c)) {
      add_mark(c == '<' ? R"(\b(?=\w))" : R"(\b(?!\w))");
    } else {
      add_item(literally(c), 1);
    }
  }

  // POSIX takes a ] at the start, and a backslash, as themselves.
  std::string take_brackets() {
    std::string text = "[";
    if (rest_.starts_with('^')) text += take();
    for (bool is_first = true; is_first || !rest_.starts_with(']'); is_first = false) {
      if (rest_.empty()) refuse("a [ is not closed");
      const char c = take();
      if (c == '[' && !rest_.empty() && is_among(":.=", rest_.front())) {
        const char kind = take();
        text += std::string{c, kind} + take_through(std::string{kind, ']'}, "a [ is not closed");
      } else {
        text += literally(c);
      }
    }
    return text + take();
  }

  std::string_view rest_;
  std::string text_;
  std::size_t groups_{0};
  std::vector<double> parts_{0};  ///< So far, of the whole and then of each open group.
  double last_item_parts_{0};     ///< Zero where there is nothing to repeat.
  bool is_repeated_{false};
};

}  // namespace

struct Pattern::Automaton {
  std::regex whole_text;
};

Pattern::Pattern(const std::string& expression) : expression_{expression} {
  if (expression.find_first_of(special_marks) == std::string::npos) return;
  if (expression.size() > most_bytes) refuse_size();
  // A search would start anew at each character, so the whole text is matched instead.
  const std::string whole_text = "[^]*(?:" + Rewriter{expression}.text() + ")[^]*";
  try {
    const auto options = std::regex::ECMAScript | std::regex_constants::__polynomial;
    automaton_ = std::make_shared<const Automaton>(Automaton{std::regex{whole_text, options}});
  } catch (const std::regex_error& error) {
    if (error.code() == std::regex_constants::error_space) refuse_size();
    refuse(error.what());
  }
}

bool Pattern::is_found_in(const std::string& text) const {
  if (!automaton_) return text.find(expression_) != std::string::npos;
  return std::regex_match(text, automaton_->whole_text);
}

}  // namespace launchbench
