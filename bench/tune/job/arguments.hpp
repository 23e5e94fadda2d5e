// The syntax of --args and --set.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tune/job/expression.hpp"
#include "tune/job/request.hpp"

namespace launchbench::tune {

struct FillText {
  Fill::Kind kind{Fill::Kind::random};
  std::vector<Expression> operands{};  ///< The constant, or none or both of the bounds.
  std::string file{};
  bool from_config{false};
  bool is_default{false};
};

/// A value, a buffer or a null pointer, with the type that a `TYPE:` prefix gave it.
struct Item {
  std::string text{};
  std::optional<Type> type{};
  bool is_null{false};
  std::optional<Buffer::Role> role{};  ///< Set for a buffer.
  Expression expression{};             ///< The value, or the buffer's count.
  Expression compared{};               ///< The K of out[K of COUNT]; empty for all.
  FillText fill{};
};

/// What is given for one parameter: one item, or the members of a `{...}`.
struct Argument {
  std::string text{};
  bool braced{false};
  std::vector<Item> items{};
  /// Where members are given by name: each name, and how many of the items are its own.
  std::vector<std::pair<std::string, std::size_t>> named{};
};

struct Assignment {
  std::string name{};
  std::optional<Type> type{};
  FillText fill{};
};

/// Both throw UsageError.
std::vector<Argument> parse_arguments(const std::string& text);
Assignment parse_assignment(const std::string& text);

/// The names that the expressions use, after checking them against `scope`.
std::set<std::string> names_in(const std::vector<Argument>& arguments,
                               const std::vector<Assignment>& assignments, const Scope& scope);

}  // namespace launchbench::tune
