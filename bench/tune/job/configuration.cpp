#include "tune/job/configuration.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {
constexpr std::int64_t max_extent = std::int64_t{1} << 40;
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

Scope Configuration::scope() const {
  Scope names{values.begin(), values.end()};
  names.insert(facts.begin(), facts.end());
  add_shape(names, "block", shape.block);
  add_shape(names, "grid", shape.grid);
  if (shape.cluster != Shape{}) add_shape(names, "cluster", shape.cluster);
  return names;
}

std::string label_of(const AxisPoint& values, std::string_view separator) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : values) parts.push_back(name + "=" + value);
  return join(parts, separator);
}

}  // namespace launchbench::tune
