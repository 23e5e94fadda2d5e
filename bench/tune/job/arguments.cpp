#include "tune/job/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_arguments_bytes = 65536;
constexpr std::array role_names{"in", "out", "inout", "sum", "scratch"};

// Removes a leading "TYPE:" from the text.
std::optional<Type> take_type(std::string& text) {
  const auto colon = text.find(':');
  if (colon == std::string::npos || text.substr(colon, 2) == "::") return std::nullopt;
  const std::string name{trim(text.substr(0, colon))};
  if (!is_identifier(replace_all(name, " ", "_"))) return std::nullopt;
  const auto type = find_type(name);
  if (!type) throw UsageError{fmt::format("'{}' in '{}' is no built-in type", name, shorten(text))};
  text = std::string{trim(text.substr(colon + 1))};
  return type;
}

bool names_a_data_file(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text.ends_with(".npy") || text.ends_with(".npz") || contains(text, ".npz:");
}

FillText parse_fill(const std::string& origin, const std::string& text) {
  if (text == "zeros") return {Fill::Kind::constant, {{origin, "0"}}};
  if (text.size() > 2 && text.starts_with('"') && text.ends_with('"')) {
    return {.kind = Fill::Kind::file, .file = text.substr(1, text.size() - 2)};
  }
  if (names_a_data_file(text)) return {.kind = Fill::Kind::file, .file = text};
  const std::string word{trim(text.substr(0, text.find('(')))};
  if (word != "random" && word != "range") return {Fill::Kind::constant, {{origin, text}}};
  FillText fill{word == "random" ? Fill::Kind::random : Fill::Kind::range};
  if (text == word) return fill;
  const auto open = text.find('(');
  for (const auto& bound :
       split_outside_brackets(text.substr(open + 1, text.size() - open - 2), false)) {
    fill.operands.push_back({origin, bound});
  }
  if (!text.ends_with(')') || fill.operands.size() != 2) {
    throw UsageError{
        fmt::format("{0}: write {1} or {1}(LOW, HIGH), not '{2}'", origin, word, shorten(text))};
  }
  return fill;
}

Item parse_item(const std::string& origin, const std::string& whole) {
  Item item{.text = whole};
  std::string text = whole;
  item.type = take_type(text);
  item.is_null = text == "null" || text == "nullptr";
  item.expression = {origin, item.is_null ? "0" : text};
  const auto open = text.find('[');
  if (open == std::string::npos) return item;

  const auto close = text.find(']', open);
  const auto* role = std::ranges::find(role_names, trim(std::string_view{text}.substr(0, open)));
  const std::string rest{close == std::string::npos ? "?" : trim(text.substr(close + 1))};
  if (role == role_names.end() || !(rest.empty() || rest.starts_with('='))) {
    throw UsageError{
        fmt::format("{}: '{}' is not in[COUNT], out[COUNT], inout[COUNT], sum[COUNT] or "
                    "scratch[COUNT], with an optional =FILL",
                    origin, shorten(whole))};
  }
  item.role = static_cast<Buffer::Role>(role - role_names.begin());
  item.expression.text = text.substr(open + 1, close - open - 1);
  if (const auto of = item.expression.text.find(" of "); of != std::string::npos) {
    if (item.role == Buffer::Role::in || item.role == Buffer::Role::scratch)
      throw UsageError{fmt::format("{}: in '{}', 'of' is for outputs", origin, shorten(whole))};
    item.compared = {origin, item.expression.text.substr(0, of)};
    item.expression.text.erase(0, of + 4);
  }
  const bool is_read = item.role == Buffer::Role::in || item.role == Buffer::Role::inout;
  item.fill = rest.empty() ? FillText{is_read ? Fill::Kind::random : Fill::Kind::poison}
                           : parse_fill(origin, std::string{trim(rest.substr(1))});
  item.fill.is_default = rest.empty() && is_read;
  return item;
}

bool is_braced(const std::string& text) {
  return text.starts_with('{') && text.ends_with('}');
}

std::vector<std::string> inside_braces(const std::string& text) {
  return split_outside_brackets(text.substr(1, text.size() - 2), false);
}

// Removes a leading ".name =" or "name =" from the text. The name may be a path, such as size.x.
std::optional<std::string> take_member_name(std::string& text) {
  const auto equals = text.find('=');
  if (equals == std::string::npos || text.substr(equals, 2) == "==") return std::nullopt;
  std::string name{trim(text.substr(0, equals))};
  if (name.starts_with('.')) name.erase(0, 1);
  if (!std::ranges::all_of(split(name, '.'), is_identifier)) return std::nullopt;
  text = std::string{trim(text.substr(equals + 1))};
  return name;
}

void parse_members(const std::string& origin, Argument& argument) {
  const auto members = inside_braces(argument.text);
  for (std::string member : members) {
    const auto name = take_member_name(member);
    const auto values = name && is_braced(member) ? inside_braces(member) : std::vector{member};
    for (const auto& value : values) argument.items.push_back(parse_item(origin, value));
    if (name) argument.named.emplace_back(*name, values.size());
  }
  if (!argument.named.empty() && argument.named.size() != members.size())
    throw UsageError{origin + ": name every member, or none"};
}

}  // namespace

std::vector<Argument> parse_arguments(const std::string& text) {
  if (text.size() > max_arguments_bytes) {
    throw UsageError{fmt::format("--args may have {} bytes at most", max_arguments_bytes)};
  }
  std::vector<Argument> arguments;
  for (const auto& entry : split_outside_brackets(text, false)) {
    const std::string origin = fmt::format("--args, entry {}", arguments.size() + 1);
    Argument& argument =
        arguments.emplace_back(Argument{.text = entry, .braced = is_braced(entry)});
    if (argument.braced) {
      parse_members(origin, argument);
    } else {
      argument.items.push_back(parse_item(origin, entry));
    }
  }
  return arguments;
}

Assignment parse_assignment(const std::string& text) {
  const auto equals = text.find('=');
  std::string name{trim(text.substr(0, equals))};
  const auto type = take_type(name);
  if (equals == std::string::npos || !is_identifier(replace_all(name, "::", "_"))) {
    throw UsageError{fmt::format("--set takes SYMBOL=FILL, not '{}'", shorten(text))};
  }
  return {name, type, parse_fill("--set " + name, std::string{trim(text.substr(equals + 1))})};
}

std::set<std::string> names_in(const std::vector<Argument>& arguments,
                               const std::vector<Assignment>& assignments, const Scope& scope) {
  std::set<std::string> names;
  const auto add_fill = [&](const FillText& fill) {
    for (const Expression& operand : fill.operands) names.merge(operand.names(scope));
    // A file's name may hold {axis}, for a file to each problem size.
    for (const auto& [name, value] : scope) {
      if (contains(fill.file, "{" + name + "}")) names.insert(name);
    }
  };
  for (const Argument& argument : arguments) {
    for (const Item& item : argument.items) {
      names.merge(item.expression.names(scope));
      if (!item.compared.text.empty()) names.merge(item.compared.names(scope));
      add_fill(item.fill);
    }
  }
  for (const Assignment& assignment : assignments) add_fill(assignment.fill);
  return names;
}

}  // namespace launchbench::tune
