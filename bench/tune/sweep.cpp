#include "tune/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

constexpr const char* default_blocks = "32:1024:*2";
// Constraints may cut a larger space down to the limit on cases.
constexpr double max_combinations = 1e6;
constexpr std::int64_t max_extent = std::int64_t{1} << 40;

bool is_geometry(const std::string& name) {
  return name == "block" || name == "grid";
}

void add_shape(Scope& scope, const std::string& name, const Shape& shape) {
  scope[name + ".x"] = std::to_string(shape[0]);
  scope[name + ".y"] = std::to_string(shape[1]);
  scope[name + ".z"] = std::to_string(shape[2]);
  std::int64_t total = 1;
  for (const std::int64_t extent : shape) {
    if (extent > max_extent || __builtin_mul_overflow(total, extent, &total)) {
      throw UsageError{fmt::format("--{}: {} overflows any launch", name, format_shape(shape))};
    }
  }
  scope[name] = std::to_string(total);
}

// Numbers, shapes and ranges are values to sweep; anything else is one expression.
bool is_value_list(const std::string& text) {
  const auto items = split(text, ',');
  return std::ranges::all_of(items, [](const std::string& item) {
    return parse_shape(item) || (contains(item, ":") && !contains(item, "?"));
  });
}

bool is_float_literal(const std::string& word) {
  return word.ends_with('f') && parse_real(word.substr(0, word.size() - 1));
}

// A macro's value or a template argument: an axis as it is, an expression of axes, or plain C++.
std::string substitute(const Expression& expression, const Scope& scope,
                       std::set<std::string>* used) {
  if (printable(expression.text) != expression.text) {
    throw UsageError{expression.origin + " must not hold control characters"};
  }
  const auto words = words_in(expression.text);
  if (std::ranges::none_of(words, [&](const auto& word) { return scope.contains(word); }))
    return expression.text;
  if (used != nullptr) {
    used->merge(expression.names(scope));
    return {};
  }
  const auto axis = scope.find(expression.text);
  if (axis != scope.end()) return axis->second;
  // Without its suffix, 1.0f/n would bring double arithmetic into a float kernel.
  const Number value = expression.number(scope);
  const bool is_float =
      std::holds_alternative<double>(value) && std::ranges::any_of(words, is_float_literal);
  return to_text(value) + (is_float ? "f" : "");
}

std::string with_template_arguments(const char* origin, const std::string& name, const Scope& scope,
                                    std::set<std::string>* used) {
  const auto open = name.find('<');
  const auto close = name.rfind('>');
  if (open == std::string::npos || close == std::string::npos || close < open) {
    // The whole name may be an axis, to set several kernels against each other.
    return scope.contains(name) ? substitute({origin, name}, scope, used)
                                : substitute({origin, std::string{trim(name)}}, {}, used);
  }
  auto arguments = split_outside_brackets(name.substr(open + 1, close - open - 1), true);
  for (auto& argument : arguments) argument = substitute({origin, argument}, scope, used);
  return substitute({origin, name.substr(0, open + 1) + join(arguments) + name.substr(close)}, {},
                    used);
}

}  // namespace

Scope Configuration::scope() const {
  Scope names{values.begin(), values.end()};
  add_shape(names, "block", block);
  add_shape(names, "grid", grid);
  return names;
}

Sweep::Sweep(const Options& options)
    : options_{options}, axes_{parse_axes(options.axes)}, shared_{"--shared", options.shared} {
  for (const AxisValues& axis : axes_) {
    require_column_name(axis.name);
    if (!is_geometry(axis.name)) example_[axis.name] = axis.values.front();
    const auto is_cache_state = [](const auto& value) {
      return value == "warm" || value == "cold";
    };
    if (axis.name == "cache" && !std::ranges::all_of(axis.values, is_cache_state)) {
      throw UsageError{"--axis cache takes warm and cold"};
    }
  }
  take_geometry("block", options.block, block_);
  take_geometry("grid", options.grid, grid_);
  if (const double count = count_combinations(axes_);
      count > (options.constraints.empty() ? max_cases : max_combinations)) {
    refuse_case_count(count);
  }
  used_.merge(shared_.names(example_));
  for (const auto& text : options.constraints) {
    const Expression constraint{"--where", text};
    const auto names = constraint.names(example_);
    const bool late = std::ranges::any_of(
        names, [](const auto& name) { return name == "grid" || name.starts_with("grid."); });
    (late ? late_constraints_ : early_constraints_).push_back(constraint);
    used_.insert(names.begin(), names.end());
  }
  static_cast<void>(key_for(example_, &used_));
}

void Sweep::take_geometry(const char* name, std::string text, Expression& expression) {
  if (const auto axis = std::ranges::find(axes_, name, &AxisValues::name); axis != axes_.end()) {
    if (!text.empty() && text != name) {
      throw UsageError{fmt::format("--{0} and --axis {0} both give the {0}", name)};
    }
    text = join(axis->values, ",");
    axes_.erase(axis);
  }
  if (text.empty() && &expression == &block_) text = default_blocks;
  if (text.empty()) throw UsageError{"tune needs --grid, such as --grid 'ceil(n/block.x)'"};
  if (is_value_list(text)) {
    AxisValues axis{name};
    std::set<Shape> seen;
    const auto listed = parse_axes({name + ("=" + text)});
    for (const auto& value : listed.front().values) {
      const Shape shape = Expression{expression.origin, value}.shape({});
      if (seen.insert(shape).second) axis.values.push_back(format_shape(shape));
    }
    if (axis.values.size() == 1 && contains(text, ",")) {
      throw UsageError{
          fmt::format("--{}: commas list values to sweep; write a shape as 32x32", name)};
    }
    axes_.push_back(std::move(axis));
  } else {
    expression.text = text;
    used_.merge(expression.names(example_));
  }
  add_shape(example_, name, {1, 1, 1});
}

VariantKey Sweep::key_for(const Scope& scope, std::set<std::string>* used) const {
  VariantKey key{with_template_arguments("--kernel", options_.kernel, scope, used),
                 with_template_arguments("--reference", options_.reference, scope, used)};
  for (const auto& define : options_.defines) {
    const auto equals = define.find('=');
    const std::string name{trim(define.substr(0, equals))};
    if (!is_identifier(name)) {
      throw UsageError{fmt::format("-D takes NAME or NAME=VALUE, not '{}'", shorten(define))};
    }
    const std::string bare_value = scope.contains(name) ? name : "1";
    const std::string value{
        trim(equals == std::string::npos ? bare_value : define.substr(equals + 1))};
    key.defines.emplace_back(name, substitute({"-D " + name, value}, scope, used));
  }
  return key;
}

std::optional<Configuration> Sweep::configure(const AxisPoint& values) const {
  Scope scope{values.begin(), values.end()};
  const auto geometry = [&](const char* name, const Expression& expression) {
    const Shape shape = expression.text.empty() ? parse_shape(scope.at(name)).value_or(Shape{})
                                                : expression.shape(scope);
    add_shape(scope, name, shape);
    return shape;
  };
  const auto hold = [&](const std::vector<Expression>& constraints) {
    return std::ranges::all_of(constraints,
                               [&](const auto& c) { return as_real(c.number(scope)) != 0; });
  };
  Configuration configuration{.block = geometry("block", block_)};
  if (!hold(early_constraints_)) return std::nullopt;
  configuration.grid = geometry("grid", grid_);
  if (!hold(late_constraints_)) return std::nullopt;
  configuration.shared_bytes = shared_.integer(scope, 0);
  configuration.key = key_for(scope, nullptr);
  std::ranges::copy_if(values, std::back_inserter(configuration.values),
                       [](const auto& value) { return !is_geometry(value.first); });
  configuration.values.emplace_back("block", format_shape(configuration.block));
  if (grid_.text.empty())
    configuration.values.emplace_back("grid", format_shape(configuration.grid));
  return configuration;
}

std::vector<Configuration> Sweep::configurations() const {
  std::vector<Configuration> kept;
  std::size_t count = 0;
  for_each_combination(axes_, [&](const AxisPoint& values) {
    auto configuration = configure(values);
    if (configuration && ++count <= max_cases) kept.push_back(std::move(*configuration));
  });
  if (count > max_cases) refuse_case_count(static_cast<double>(count));
  if (kept.empty()) throw UsageError{"--where leaves no configuration"};
  return kept;
}

std::optional<Configuration> Sweep::with_block(const Configuration& base,
                                               const Shape& block) const {
  AxisPoint values = base.values;
  std::ranges::find(values, "block", &AxisPoint::value_type::first)->second = format_shape(block);
  return configure(values);
}

std::vector<std::string> Sweep::axis_names() const {
  std::vector<std::string> names;
  for (const AxisValues& axis : axes_) {
    if (!is_geometry(axis.name)) names.push_back(axis.name);
  }
  return names;
}

}  // namespace launchbench::tune
