#include "core/case.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/values.hpp"

namespace launchbench {
namespace {
constexpr std::array<std::string_view, 5> timer_names{"kernel", "event", "graph", "enqueue",
                                                      "host"};
}

const std::string& Point::text(std::string_view axis) const {
  for (const auto& [name, value] : values) {
    if (name == axis) return value;
  }
  throw std::invalid_argument{"the benchmark declares no axis called " + std::string{axis}};
}

std::int64_t Point::number(std::string_view axis) const {
  if (const auto value = parse_integer(text(axis))) return *value;
  throw std::invalid_argument{"axis " + std::string{axis} + " is not a whole number"};
}

bool Point::is(std::string_view axis, std::string_view value) const {
  return text(axis) == value;
}

std::string_view Case::worker_key() const {
  if (stage == Stage::fresh_process) return name;
  if (stage == Stage::own_worker) return family;
  return stage == Stage::plain ? "plain" : "";
}

std::string case_name(std::string_view family, const Point& point) {
  std::string name{family};
  for (const auto& [axis, value] : point.values) name.append("/").append(axis + ":").append(value);
  return name.append("/timer:").append(to_string(point.timer));
}

Stage stage_for(Needs needs, Timer timer) {
  if (needs == Needs::host) return Stage::host;
  if (needs == Needs::fresh_process) return Stage::fresh_process;
  if (timer == Timer::kernel) return Stage::cupti;
  return needs == Needs::own_worker ? Stage::own_worker : Stage::gpu;
}

Case make_case(const std::string& family, const Point& point, Needs needs) {
  return {.name = case_name(family, point),
          .family = family,
          .point = point,
          .stage = stage_for(needs, point.timer),
          .body = family};
}

std::string_view to_string(Timer timer) {
  return timer_names.at(static_cast<std::size_t>(timer));
}

std::optional<Timer> parse_timer(std::string_view name) {
  const auto* found = std::ranges::find(timer_names, name);
  if (found == timer_names.end()) return std::nullopt;
  return static_cast<Timer>(found - timer_names.begin());
}

}  // namespace launchbench
