#include "tune/job/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/job/arithmetic.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {
namespace {

// Longer symbols come before their prefixes. & binds tighter than ==, as in Python.
constexpr std::array<std::pair<std::string_view, int>, 16> precedences{{
    {"||", 1},
    {"&&", 2},
    {"==", 3},
    {"!=", 3},
    {"<<", 6},
    {">>", 6},
    {"<=", 4},
    {">=", 4},
    {"<", 4},
    {">", 4},
    {"&", 5},
    {"+", 7},
    {"-", 7},
    {"*", 8},
    {"/", 8},
    {"%", 8},
}};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

// Evaluates while it parses. Where `live_` is off, as past a short circuit, it only checks.
// NOLINTBEGIN(misc-no-recursion): the depth is bounded.
class Parser {
 public:
  Parser(const Expression& expression, const Scope& scope, bool live)
      : expression_{expression}, text_{expression.text}, scope_{scope}, live_{live} {
    if (text_.size() > max_expression_bytes) {
      throw UsageError{fmt::format("{}: an expression may have {} bytes at most", expression.origin,
                                   max_expression_bytes)};
    }
  }

  /// Each value, with the place where it starts.
  std::vector<std::pair<Value, std::size_t>> list(std::size_t most) {
    std::vector<std::pair<Value, std::size_t>> values;
    while (values.empty() || (values.size() < most && (accept("x") || accept(",")))) {
      const std::size_t start = skip_space();
      values.emplace_back(conditional(), start);
    }
    if (skip_space() < text_.size()) fail(at_, "expected an operator or the end");
    return values;
  }

  [[noreturn]] void fail(std::size_t place, std::string_view cause,
                         bool with_values = false) const {
    constexpr std::size_t shown = 50;
    const std::size_t from = place > shown ? place - shown : 0;
    std::vector<std::string> values;
    for (const auto& name : names) values.push_back(name + "=" + scope_.at(name));
    throw UsageError{fmt::format("{}: {} at column {}{}\n  {}\n  {:>{}}", expression_.origin, cause,
                                 place + 1,
                                 with_values && !values.empty() ? ", with " + join(values) : "",
                                 printable(text_.substr(from, 2 * shown)), "^",
                                 columns(text_.substr(from, place - from)) + 1)};
  }

  std::set<std::string> names;

 private:
  std::size_t skip_space() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_;
  }

  bool accept(std::string_view symbol) {
    if (!text_.substr(skip_space()).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail(at_, fmt::format("expected '{}'", symbol));
  }

  template <class Compute>
  Value computed(std::size_t place, const Compute& compute) {
    try {
      return live_ ? compute() : Value{};
    } catch (const std::domain_error& error) {
      fail(place, error.what(), true);
    }
  }

  template <class Parse>
  Value nested(bool live, const Parse& parse) {
    if (++depth_ > max_expression_depth) {
      fail(at_, fmt::format("nested more than {} deep", max_expression_depth));
    }
    const bool was_live = std::exchange(live_, live_ && live);
    const Value value = parse();
    live_ = was_live;
    --depth_;
    return value;
  }

  Value conditional() {
    const Value condition = binary(1);
    if (!accept("?")) return condition;
    const Value chosen = nested(condition.is_true(), [&] { return conditional(); });
    expect(":");
    const Value otherwise = nested(!condition.is_true(), [&] { return conditional(); });
    return condition.is_true() ? chosen : otherwise;
  }

  Value binary(int weakest) {
    Value left = unary();
    while (true) {
      const std::size_t place = skip_space();
      const auto* found = std::ranges::find_if(precedences, [&](const auto& entry) {
        return text_.substr(place).starts_with(entry.first);
      });
      if (found == precedences.end() || found->second < weakest) return left;
      const std::string_view symbol = found->first;
      at_ += symbol.size();
      const bool settled = symbol == (left.is_true() ? "||" : "&&");
      const Value right = nested(!settled, [&] { return binary(found->second + 1); });
      left = computed(place, [&] { return apply_operator(symbol, left, right, exact_); });
    }
  }

  Value unary() {
    const std::size_t place = skip_space();
    for (const std::string_view symbol : {"-", "+", "!"}) {
      if (!accept(symbol)) continue;
      const Value operand = nested(true, [&] { return unary(); });
      return computed(place, [&] {
        return apply_operator(symbol == "!" ? "==" : symbol, {}, operand, exact_);
      });
    }
    if (accept("(")) {
      const Value inner = nested(true, [&] { return conditional(); });
      expect(")");
      return inner;
    }
    if (at_ == text_.size() || !is_word_character(text_[at_]))
      fail(at_, "expected a number or a name");
    const bool numeric =
        std::isdigit(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '.';
    return numeric ? literal() : named();
  }

  Value literal() {
    const std::size_t start = at_;
    if (accept("0x")) {
      std::int64_t value = 0;
      const auto [end, error] = std::from_chars(text_.begin() + at_, text_.end(), value, 16);
      if (error != std::errc{} || value < 0) fail(start, "this is not a 64-bit hexadecimal number");
      at_ = static_cast<std::size_t>(end - text_.begin());
      return {value};
    }
    // An x ends a number, as in 32x8; a sign belongs to it only in an exponent.
    while (at_ < text_.size() && text_[at_] != 'x' &&
           (is_word_character(text_[at_]) ||
            (contains("+-", text_.substr(at_, 1)) && contains("eE", text_.substr(at_ - 1, 1))))) {
      ++at_;
    }
    return number_in(text_.substr(start, at_ - start), start, "this is not a number");
  }

  Value number_in(std::string_view word, std::size_t place, std::string_view complaint) const {
    std::optional<std::int64_t> whole;
    try {
      whole = parse_integer(word);
    } catch (const UsageError&) {
      fail(place, "overflow of a 64-bit integer");
    }
    if (whole) return {*whole};
    if (word == "true" || word == "false") return {word == "true" ? 1 : 0};
    if (word.ends_with('f')) word.remove_suffix(1);
    const auto real = parse_real(word);
    if (!real) fail(place, complaint);
    return {.real = real};
  }

  // A word, or the known name that starts it where an x follows, as in TILExTILE.
  std::string word() {
    const std::size_t start = at_;
    while (at_ < text_.size() && is_word_character(text_[at_])) ++at_;
    std::string whole{text_.substr(start, at_ - start)};
    for (std::size_t end = whole.size();
         end-- > 1 && !scope_.contains(whole) && !is_function(whole);) {
      if (whole[end] != 'x' || !scope_.contains(whole.substr(0, end))) continue;
      at_ = start + end;
      return whole.substr(0, end);
    }
    return whole;
  }

  Value named() {
    const std::size_t place = at_;
    const std::string name = word();
    if (name == "sizeof" && accept("(")) return size_of_type();
    if (is_function(name) && accept("(")) return call(name, place);
    if (const auto found = scope_.find(name); found != scope_.end()) {
      names.insert(name);
      if (!live_) return {};
      return number_in(found->second, place,
                       fmt::format("{} is '{}', not a number", name, found->second));
    }
    std::vector<std::string> known;
    for (const auto& [each, value] : scope_) known.push_back(each);
    const bool truth = name == "true" || name == "false";
    return number_in(truth ? name : "", place,
                     fmt::format("unknown name '{}' (known: {})", shorten(name, 40),
                                 known.empty() ? "none" : join(known)));
  }

  Value size_of_type() {
    const std::size_t place = skip_space();
    at_ = std::min(text_.find(')', place), text_.size());
    std::string name{trim(text_.substr(place, at_ - place))};
    if (const auto axis = scope_.find(name); axis != scope_.end()) {
      names.insert(name);
      name = axis->second;
    }
    const auto type = find_type(name);
    if (!type) fail(place, "sizeof knows only the built-in types");
    expect(")");
    return {static_cast<std::int64_t>(type->bytes())};
  }

  Value call(const std::string& name, std::size_t place) {
    const bool was_exact = std::exchange(exact_, exact_ || name == "ceil" || name == "floor");
    std::vector<Value> arguments;
    while (arguments.empty() || accept(",")) {
      arguments.push_back(nested(true, [&] { return conditional(); }));
    }
    expect(")");
    exact_ = was_exact;
    return computed(place, [&] { return apply_function(name, arguments); });
  }

  const Expression& expression_;
  std::string_view text_;
  const Scope& scope_;
  bool live_;
  bool exact_{false};
  std::size_t at_{0};
  int depth_{0};
};
// NOLINTEND(misc-no-recursion)

std::int64_t whole_number(const Parser& parser, const std::pair<Value, std::size_t>& placed,
                          std::int64_t least) {
  const auto& [value, place] = placed;
  const double real = value.approximate();
  const bool whole = !value.real || (real == std::floor(real) && std::abs(real) < 0x1p63);
  if (!whole || real < static_cast<double>(least)) {
    parser.fail(place, fmt::format("{} is not a whole number of {} or more", real, least), true);
  }
  return value.real ? static_cast<std::int64_t>(real) : value.numerator;
}

}  // namespace

double as_real(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string to_text(const Number& number) {
  if (const auto* whole = std::get_if<std::int64_t>(&number)) return std::to_string(*whole);
  const std::string text = fmt::format("{}", as_real(number));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

Number Expression::number(const Scope& scope) const {
  const Value value = Parser{*this, scope, true}.list(1).front().first;
  return value.real ? Number{*value.real} : Number{value.numerator};
}

std::int64_t Expression::integer(const Scope& scope, std::int64_t least) const {
  Parser parser{*this, scope, true};
  return whole_number(parser, parser.list(1).front(), least);
}

Shape Expression::shape(const Scope& scope) const {
  Parser parser{*this, scope, true};
  Shape extents{1, 1, 1};
  const auto values = parser.list(extents.size());
  for (std::size_t i = 0; i < values.size(); ++i) extents[i] = whole_number(parser, values[i], 1);
  return extents;
}

std::set<std::string> Expression::names(const Scope& scope) const {
  Parser parser{*this, scope, false};
  parser.list(3);
  return parser.names;
}

std::size_t opening_of_last(std::string_view text, char open) {
  int depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    depth += static_cast<int>(text[at] == text.back()) - static_cast<int>(text[at] == open);
    if (depth == 0) return at;
  }
  return 0;
}

bool opens_template_arguments(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  const bool is_operator =
      rest.starts_with("<<") || rest.starts_with("<=") || (at > 0 && text[at - 1] == '<');
  return rest.starts_with('<') && !is_operator;
}

std::vector<std::string> split_outside_brackets(std::string_view text, bool angles) {
  if (trim(text).empty()) return {};
  std::vector<std::string> parts(1);
  int depth = 0;
  int angle_depth = 0;  // Within other brackets, < and > are operators; so is << anywhere.
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (!quoted && contains("([{", {&c, 1})) ++depth;
    if (!quoted && contains(")]}", {&c, 1})) --depth;
    if (angles && !quoted && depth == 0) {
      if (opens_template_arguments(text, at)) ++angle_depth;
      if (c == '>' && angle_depth > 0) --angle_depth;
    }
    if (c == ',' && depth == 0 && angle_depth == 0 && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  for (auto& part : parts) part = std::string{trim(part)};
  return parts;
}

}  // namespace launchbench::tune
