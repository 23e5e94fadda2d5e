// How much sooner a matrix product ends in a lower precision.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace launchbench::advise {

enum class Precision : std::uint8_t { float32, tf32, half };

class ProductRates {
 public:
  static std::vector<std::string> needed_cases();
  /// From times by the name of the case. Nothing if one is missing.
  static std::optional<ProductRates> from(const std::map<std::string, double>& times_ns);

  /// A launch does not show its product's shape. So one that now takes `ns` is taken to gain as
  /// the square one that takes as long.
  [[nodiscard]] double time_after(Precision now, Precision then, double ns) const;

 private:
  static constexpr std::array sizes{256, 512, 1024, 2048, 4096};

  std::map<Precision, std::array<double, sizes.size()>> times_ns_;
};

}  // namespace launchbench::advise
