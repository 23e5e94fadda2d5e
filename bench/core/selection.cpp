#include "core/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/filter.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

// Beyond this, even matching each name against the filter would not be "at once".
constexpr double max_names_to_match = 1e6;

void require_valid_values(const Declaration& family, const Axis& axis,
                          const std::vector<std::string>& values) {
  const auto declared = parse_values(axis.values);
  const auto in_range = [&](std::int64_t number) {
    return number >= axis.min && number <= axis.max;
  };
  for (const auto& value : values) {
    std::string wanted;
    if (axis.kind == Axis::Kind::choice) {
      if (std::ranges::count(declared, value) == 0) wanted = "one of " + join(declared);
    } else if (axis.kind == Axis::Kind::shape) {
      const auto shape = parse_shape(value);
      if (!shape || !std::ranges::all_of(*shape, in_range)) {
        wanted = fmt::format("a shape such as 32x8, with extents up to {}", axis.max);
      }
    } else if (const auto number = parse_integer(value); !number || !in_range(*number)) {
      wanted = fmt::format("a whole number from {} to {}", axis.min, axis.max);
    }
    if (!wanted.empty()) {
      throw UsageError{fmt::format("axis {} of {} takes {}, not '{}'", axis.name, family.name,
                                   wanted, shorten(value))};
    }
  }
}

std::vector<AxisValues> axes_of(const Declaration& family, const std::vector<AxisValues>& overrides,
                                bool quick) {
  std::vector<AxisValues> axes;
  for (const Axis& axis : family.axes) {
    require_column_name(axis.name);
    if (!is_identifier(axis.name) || std::ranges::count(family.axes, axis.name, &Axis::name) > 1) {
      throw UsageError{fmt::format("{} needs a distinct identifier for its axis '{}'", family.name,
                                   shorten(axis.name))};
    }
    const auto given = std::ranges::find(overrides, axis.name, &AxisValues::name);
    const bool reduced = quick && !axis.quick_values.empty();
    axes.push_back(
        given != overrides.end()
            ? *given
            : AxisValues{axis.name, parse_values(reduced ? axis.quick_values : axis.values)});
  }
  return axes;
}

class Selector {
 public:
  explicit Selector(const Selection& selection)
      : filter_{selection.filter},
        overrides_{parse_axes(selection.axes)},
        quick_{selection.quick} {}

  void add_family(const Declaration& family) {
    const auto axes = axes_of(family, overrides_, quick_);
    const double size = count_combinations(axes) * static_cast<double>(family.timers.size());
    if (size > max_names_to_match) {
      if (looks_selected(family, axes)) refuse_case_count(size);
      return;
    }
    bool checked = false;
    for_each_match(family, axes, [&](const Point& point) {
      // Bad values matter only in a family that is selected, and must not reach `where`.
      if (!std::exchange(checked, true)) accept_axes(family, axes);
      if (family.where && !family.where(point)) return;
      if (++count_ <= max_cases) cases_.push_back(make_case(family.name, point, family.needs));
    });
  }

  void add_plain(const std::string& name) {
    if (!filter_.matches(name) || ++count_ > max_cases) return;
    cases_.push_back({.name = name,
                      .family = name.substr(0, name.find('/')),
                      .point = {.timer = Timer::host},
                      .stage = Stage::plain});
  }

  std::vector<Case> finish() {
    if (count_ > max_cases) refuse_case_count(static_cast<double>(count_));
    for (const auto& given : overrides_) {
      if (cases_.empty() || axis_names_.contains(given.name)) continue;
      throw UsageError{fmt::format(
          "no selected case has an axis called {}; their axes are: {}", given.name,
          axis_names_.empty() ? "none" : join({axis_names_.begin(), axis_names_.end()}))};
    }
    return std::move(cases_);
  }

 private:
  void for_each_match(const Declaration& family, const std::vector<AxisValues>& axes,
                      const std::function<void(const Point&)>& visit) const {
    for_each_combination(axes, [&](const auto& values) {
      Point point{.values = values};
      for (const Timer timer : family.timers) {
        point.timer = timer;
        if (filter_.matches(case_name(family.name, point))) visit(point);
      }
    });
  }

  // Judges a huge family by the first values of each axis.
  [[nodiscard]] bool looks_selected(const Declaration& family, std::vector<AxisValues> axes) const {
    for (std::size_t keep = 16; count_combinations(axes) > 1e4; keep /= 2) {
      for (auto& axis : axes) axis.values.resize(std::min(axis.values.size(), keep));
    }
    bool found = false;
    for_each_match(family, axes, [&](const Point&) { found = true; });
    return found;
  }

  void accept_axes(const Declaration& family, const std::vector<AxisValues>& axes) {
    for (std::size_t i = 0; i < axes.size(); ++i) {
      require_valid_values(family, family.axes[i], axes[i].values);
      axis_names_.insert(axes[i].name);
    }
  }

  Filter filter_;
  std::vector<AxisValues> overrides_;
  bool quick_;
  std::vector<Case> cases_;
  std::size_t count_{0};
  std::set<std::string> axis_names_;
};

std::vector<Case> pick(const std::vector<Family>& families,
                       const std::vector<std::string>& plain_names, const Selection& selection) {
  Selector selector{selection};
  std::set<std::string> names;
  const auto require_unique = [&](const std::string& name) {
    if (!names.insert(name).second) {
      throw UsageError{fmt::format("two benchmarks are called {}", shorten(name))};
    }
  };
  for (const Family& family : families) {
    require_unique(family.declaration.name);
    selector.add_family(family.declaration);
  }
  for (const auto& name : plain_names) {
    require_unique(name);
    selector.add_plain(name);
  }
  return selector.finish();
}

}  // namespace

std::vector<Case> select_cases(const std::vector<Family>& families,
                               const std::vector<std::string>& plain_names,
                               const Selection& selection) {
  auto cases = pick(families, plain_names, selection);
  // A case that is asked for by name runs even if --quick would leave it out.
  if (cases.empty() && selection.quick) {
    cases = pick(families, plain_names, {.filter = selection.filter, .axes = selection.axes});
  }
  if (cases.empty()) {
    throw UsageError{fmt::format("no case matches the filter '{}'; the list command shows them all",
                                 shorten(selection.filter))};
  }
  return cases;
}

}  // namespace launchbench
