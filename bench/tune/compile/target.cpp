#include "tune/compile/target.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {

int capability_in(const std::string& architecture) {
  const auto digits = architecture.substr(0, architecture.find_first_of("af"));
  const auto number = digits.starts_with("sm_") ? parse_integer(digits.substr(3)) : std::nullopt;
  if (!number || *number < 50 || *number > 999 || architecture.size() > digits.size() + 1) {
    throw UsageError{
        fmt::format("--arch takes a name such as sm_90, not '{}'", shorten(architecture))};
  }
  return static_cast<int>(*number);
}

Device typical_gpu(int capability) {
  struct Sizes {
    int shared_kib;
    int threads_per_sm;
    int sm_count;
  };
  static const std::map<int, Sizes> known{
      {70, {96, 2048, 80}},   {75, {64, 1024, 40}},    {80, {163, 2048, 108}},
      {86, {99, 1536, 82}},   {87, {163, 1536, 16}},   {89, {99, 1536, 128}},
      {90, {227, 2048, 132}}, {100, {227, 2048, 148}}, {120, {99, 1536, 170}}};
  const Sizes sizes = known.contains(capability) ? known.at(capability) : Sizes{};
  return {.capability = capability,
          .sm_count = sizes.sm_count,
          .max_threads_per_sm = sizes.threads_per_sm,
          .max_shared_bytes_per_block = sizes.shared_kib * 1024};
}

void require_runs_on(int built_for, int capability) {
  if (built_for / 10 == capability / 10 && built_for <= capability) return;
  throw UsageError{fmt::format("code for sm_{} does not run on sm_{}", built_for, capability)};
}

}  // namespace launchbench::tune
