#include "core/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace launchbench {
namespace {

std::vector<Family>& families() {
  static std::vector<Family> declared;
  return declared;
}

std::vector<Family>& internal_families() {
  static std::vector<Family> declared;
  return declared;
}

}  // namespace

const std::vector<Family>& all_families() {
  static const std::vector<Family> all = [] {
    std::vector<Family> both = families();
    std::ranges::copy(internal_families(), std::back_inserter(both));
    return both;
  }();
  return all;
}

InternalBenchmark::InternalBenchmark(Declaration declaration, Body body) {
  internal_families().push_back({std::move(declaration), std::move(body)});
}

const std::vector<Family>& declared_families() {
  return families();
}

// Runs before main, where an exception could not be reported; selection checks the declaration.
Benchmark::Benchmark(Declaration declaration, Body body) {
  if (declaration.needs == Needs::host) declaration.timers = {Timer::host};
  const auto place = std::ranges::upper_bound(
      families(), declaration.name, {}, [](const Family& other) { return other.declaration.name; });
  families().insert(place, {std::move(declaration), std::move(body)});
}

Axis Axis::within(std::int64_t low, std::int64_t high) const {
  Axis axis = *this;
  axis.min = low;
  axis.max = high;
  return axis;
}

Axis Axis::quick(std::string subset) const {
  Axis axis = *this;
  axis.quick_values = std::move(subset);
  return axis;
}

Axis numbers(std::string name, std::string values) {
  return {.name = std::move(name), .values = std::move(values)};
}

Axis doubling(std::string name, std::int64_t first, std::int64_t last) {
  return numbers(std::move(name), fmt::format("{}:{}:*2", first, last));
}

Axis choices(std::string name, std::string values) {
  return {.name = std::move(name), .values = std::move(values), .kind = Axis::Kind::choice};
}

Axis shapes(std::string name, std::string values) {
  return {.name = std::move(name),
          .values = std::move(values),
          .kind = Axis::Kind::shape,
          .max = 1 << 20};
}

}  // namespace launchbench
