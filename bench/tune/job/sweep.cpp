#include "tune/job/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/job/substitution.hpp"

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

bool is_range(const std::string& item) {
  return contains(item, ":") && !contains(item, "?");
}

// Numbers, shapes and ranges are values to sweep; anything else is one expression.
bool is_value_list(const std::string& text) {
  return std::ranges::all_of(split(text, ','), [](const std::string& item) {
    return parse_shape(item) || is_range(item);
  });
}

// The distinct shapes in a list such as "64,128:512:*2,32x8", as an axis.
AxisValues shapes_to_sweep(const std::string& name, const std::string& list) {
  const auto listed = parse_axes({name + "=" + list});
  AxisValues axis{name};
  std::set<Shape> seen;
  for (const auto& value : listed.front().values) {
    const Shape shape = Expression{"--" + name, value}.shape({});
    if (seen.insert(shape).second) axis.values.push_back(format_shape(shape));
  }
  if (axis.values.size() == 1 && contains(list, ",")) {
    throw UsageError{
        fmt::format("--{}: commas list values to sweep; write a shape as 32x32", name)};
  }
  return axis;
}

}  // namespace

Scope Configuration::scope() const {
  Scope names{values.begin(), values.end()};
  add_shape(names, "block", block);
  add_shape(names, "grid", grid);
  return names;
}

Sweep::Sweep(const Options& options)
    : axes_{parse_axes(options.axes)},
      shared_{"--shared", options.shared},
      kernel_{"--kernel", options.kernel},
      reference_{"--reference", options.reference} {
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
  for (const Expression& text : {kernel_, reference_}) used_.merge(axes_in(text, example_));
  for (const auto& define : options.defines) add_macro(define);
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
    axes_.push_back(shapes_to_sweep(name, text));
  } else {
    expression.text = text;
    used_.merge(expression.names(example_));
  }
  add_shape(example_, name, {1, 1, 1});
}

void Sweep::add_macro(const std::string& define) {
  const auto equals = define.find('=');
  const std::string name{trim(define.substr(0, equals))};
  if (!is_identifier(name)) {
    throw UsageError{fmt::format("-D takes NAME or NAME=VALUE, not '{}'", shorten(define))};
  }
  const std::string implied = example_.contains(name) ? name : "1";
  const Expression value{"-D " + name,
                         equals == std::string::npos ? implied : define.substr(equals + 1)};
  used_.merge(axes_in(value, example_));
  // As for a compiler, the later of two definitions counts.
  std::erase_if(macros_, [&](const auto& macro) { return macro.first == name; });
  macros_.emplace_back(name, value);
}

VariantKey Sweep::key_for(const Scope& scope) const {
  VariantKey key{substitute(kernel_, scope), substitute(reference_, scope)};
  for (const auto& [name, value] : macros_)
    key.defines.emplace_back(name, substitute(value, scope));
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
  configuration.key = key_for(scope);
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
