#include "tune/job/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "tune/job/axes.hpp"
#include "tune/job/substitution.hpp"

namespace launchbench::tune {
namespace {

using Step = Derivation::Step;

constexpr const char* default_blocks = "32:1024:*2";
// Constraints may cut a larger space down to the limit on cases.
constexpr double max_combinations = 1e6;
// No expression can name it, so it clashes with no axis.
constexpr const char* shared_step = "--shared";

[[noreturn]] void refuse_to_list(double count) {
  throw UsageError{fmt::format(
      "that makes {:.0f} cases, and the limit is {}; narrow the axes, or use --search guided",
      count, max_cases)};
}

}  // namespace

Expression shared_bytes_of(const VariantOptions& options) {
  return {"--shared", options.shared.empty() ? "0" : options.shared};
}

Sweep::Sweep(const VariantOptions& options, const SweepContext& context, bool block_from_kernel)
    : function_{options.entry.empty() ? Expression{"--kernel", options.kernel}
                                      : Expression{"--entry", options.entry}},
      reference_{"--reference", context.reference},
      flags_{options.flags} {
  ParsedAxes parsed = parse_tuning_axes(options.axes);
  dimensions_ = std::move(parsed.axes);
  computed_ = std::move(parsed.computed);
  const bool is_kernel = options.entry.empty();
  const bool has_block = !take_shape("block", options.block).empty();
  if (!has_block && is_kernel) take_shape("block", block_from_kernel ? "its own" : default_blocks);
  if (take_shape("grid", options.grid).empty() && is_kernel)
    throw UsageError{"tune needs --grid, such as --grid 'ceil(n/block.x)'"};
  if (!options.cluster.empty()) take_shape("cluster", options.cluster);

  for (const AxisValues& axis : dimensions_) example_[axis.name] = axis.values.front();
  for (const auto& [name, expression] : shapes_) add_shape(example_, name, {1, 1, 1});
  if (example_.try_emplace(sm_count_name, "1").second) facts_.emplace_back(sm_count_name, "1");
  facts_.insert(facts_.end(), context.facts.begin(), context.facts.end());
  example_.insert(context.facts.begin(), context.facts.end());
  if (is_kernel) example_.try_emplace(resident_blocks_name, "1");
  for (const auto& define : options.defines) add_macro(define);

  auto steps = steps_for(options, block_from_kernel);
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::axis) used_.insert(step.needs.begin(), step.needs.end());
  }
  derivation_ = Derivation{std::move(steps)};
  leaves_block_open_ = !has_block && is_kernel;
  for (const auto& name : with_sources(names_in_key())) {
    used_.insert(name);
    if (root_of(name) == "block" || root_of(name) == "grid") leaves_block_open_ = false;
    if (derivation_.needs_kernel(name)) {
      throw UsageError{fmt::format(
          "{} is known only after compiling, so no macro, flag or template argument can use it",
          name)};
    }
  }
}

// Returns the text that gives the shape, which may come from an axis of its name.
std::string Sweep::take_shape(const std::string& name, std::string text) {
  if (const auto axis = std::ranges::find(dimensions_, name, &AxisValues::name);
      axis != dimensions_.end()) {
    if (!text.empty() && text != name)
      throw UsageError{fmt::format("--{0} and --axis {0} both give the {0}", name)};
    if (is_computed(name) && axis->values.size() > 1) {
      shapes_[name] = {"--" + name, ""};
      return name;
    }
    text = join(axis->values, ",");
    dimensions_.erase(axis);
    computed_.erase(name);
  }
  if (text.empty()) return text;
  const bool is_swept = is_value_list(text);
  if (is_swept) dimensions_.push_back(shapes_to_sweep(name, text));
  shapes_[name] = {"--" + name, is_swept ? "" : text};
  return text;
}

// Constraints come as early as they can, since they may guard a division in what follows.
std::vector<Step> Sweep::steps_for(const VariantOptions& options, bool block_from_kernel) const {
  std::vector<Step> steps;
  const auto add = [&](Step::Kind kind, const std::string& name, const Expression& expression) {
    Step& step = steps.emplace_back(Step{kind, name, expression});
    if (!expression.text.empty() || !sweeps(name)) {
      step.needs = expression.names(example_);
    } else if (is_computed(name)) {
      for (const auto& formula : std::ranges::find(dimensions_, name, &AxisValues::name)->values)
        step.needs.merge(Expression{expression.origin, formula}.names(example_));
    }
  };
  if (block_from_kernel) {
    steps.push_back({.kind = Step::Kind::required_block, .name = "block", .needs_kernel = true});
  } else if (shapes_.contains("block")) {
    add(Step::Kind::shape, "block", shapes_.at("block"));
  }
  for (const auto& text : options.constraints) add(Step::Kind::constraint, "", {"--where", text});
  for (const auto& name : axis_names()) {
    if (is_computed(name)) add(Step::Kind::axis, name, {"--axis " + name});
  }
  for (const auto& [name, expression] : shapes_) {
    if (name != "block") add(Step::Kind::shape, name, expression);
  }
  add(Step::Kind::shared, shared_step, shared_bytes_of(options));
  if (options.entry.empty() && !sweeps(resident_blocks_name)) {
    steps.push_back({.kind = Step::Kind::resident,
                     .name = resident_blocks_name,
                     .needs = {"block", shared_step},
                     .needs_kernel = true});
  }
  return steps;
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
  // As for a compiler, the later of two definitions counts.
  std::erase_if(macros_, [&](const auto& macro) { return macro.first == name; });
  macros_.emplace_back(name, value);
}

std::set<std::string> Sweep::names_in_key() const {
  std::set<std::string> names;
  for (const Expression& text : {function_, reference_}) names.merge(axes_in(text, example_));
  for (const auto& [name, value] : macros_) names.merge(axes_in(value, example_));
  for (const auto& flag : flags_) names.merge(axes_in_flag(flag, example_));
  return names;
}

bool Sweep::tells_the_compiler_of(const std::string& axis) const {
  const auto has_its_name = [&](const auto& macro) { return macro.first == axis; };
  return with_sources(names_in_key()).contains(axis) || std::ranges::any_of(macros_, has_its_name);
}

BinaryKey Sweep::key_for(const Scope& scope) const {
  BinaryKey key{substitute(function_, scope), substitute(reference_, scope)};
  for (const auto& [name, value] : macros_)
    key.defines.emplace_back(name, substitute(value, scope));
  for (const auto& written : flags_) {
    // An axis of whole flags needs a value for "without".
    if (std::string flag = substitute_in_flag(written, scope); flag != "none")
      key.flags.push_back(std::move(flag));
  }
  return key;
}

void Sweep::set_sm_count(int count) {
  for (auto& [name, value] : facts_) {
    if (name == sm_count_name) value = std::to_string(count);
  }
}

Sweep Sweep::narrowed(const AxisPoint& fixed) const {
  Sweep narrow = *this;
  for (const auto& [name, value] : fixed) {
    const auto axis = std::ranges::find(narrow.dimensions_, name, &AxisValues::name);
    if (axis != narrow.dimensions_.end()) axis->values = {value};
  }
  return narrow;
}

std::optional<Configuration> Sweep::configure(const AxisPoint& chosen,
                                              const KernelFacts* kernel) const {
  Scope scope{chosen.begin(), chosen.end()};
  scope.insert(facts_.begin(), facts_.end());
  Configuration configuration{.facts = facts_};
  if (!derivation_.run(scope, configuration, kernel)) return std::nullopt;
  configuration.chosen = chosen;
  configuration.key = key_for(scope);
  AxisPoint& values = configuration.values;
  for (const auto& name : axis_names()) {
    if (kernel != nullptr || !derivation_.needs_kernel(name))
      values.emplace_back(name, scope.at(name));
  }
  if (shapes_.contains("block"))
    values.emplace_back("block", format_shape(configuration.shape.block));
  if (sweeps("grid")) values.emplace_back("grid", format_shape(configuration.shape.grid));
  if (shapes_.contains("cluster"))
    values.emplace_back("cluster", format_shape(configuration.shape.cluster));
  return configuration;
}

std::vector<Configuration> Sweep::configurations() const {
  const double combinations = count_combinations(dimensions_);
  if (combinations > (derivation_.has_constraints() ? max_combinations : max_cases))
    refuse_to_list(combinations);
  std::vector<Configuration> kept;
  std::size_t count = 0;
  for_each_combination(dimensions_, [&](const AxisPoint& chosen) {
    auto configuration = configure(chosen);
    if (configuration && ++count <= max_cases) kept.push_back(std::move(*configuration));
  });
  if (count > max_cases) refuse_to_list(static_cast<double>(count));
  return kept;
}

std::optional<Configuration> Sweep::at(const Position& position) const {
  AxisPoint chosen;
  for (std::size_t i = 0; i < dimensions_.size(); ++i)
    chosen.emplace_back(dimensions_[i].name, dimensions_[i].values[position[i]]);
  return configure(chosen);
}

Space Sweep::space() const {
  std::vector<std::size_t> sizes;
  for (const AxisValues& axis : dimensions_) sizes.push_back(axis.values.size());
  return {sizes, [this](const Position& position) { return at(position).has_value(); }};
}

std::optional<Configuration> Sweep::any() const {
  if (auto first = at(Position(dimensions_.size(), 0))) return first;
  Random random{1};  // NOLINT(bugprone-random-generator-seed): the same one each time.
  const auto position = space().draw(random);
  return position ? at(*position) : std::nullopt;
}

Shape Sweep::grid_for(const Configuration& configuration) const {
  return sweeps("grid") ? configuration.shape.grid
                        : shapes_.at("grid").shape(configuration.scope());
}

bool Sweep::follows_others(const std::string& axis) const {
  return is_computed(axis) &&
         std::ranges::find(dimensions_, axis, &AxisValues::name)->values.size() == 1;
}

bool Sweep::sweeps(const std::string& name) const {
  return std::ranges::count(dimensions_, name, &AxisValues::name) > 0;
}

std::vector<std::string> Sweep::axis_names() const {
  std::vector<std::string> names;
  for (const AxisValues& axis : dimensions_) {
    if (!shapes_.contains(axis.name)) names.push_back(axis.name);
  }
  return names;
}

}  // namespace launchbench::tune
