#include "advise/product_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace launchbench::advise {
namespace {

constexpr std::array precisions{Precision::float32, Precision::tf32, Precision::half};

std::string case_of(Precision precision, int size) {
  constexpr std::array names{"float32", "tf32", "half"};
  return fmt::format("rates/product/precision:{}/n:{}/timer:kernel",
                     names.at(static_cast<std::size_t>(precision)), size);
}

}  // namespace

std::vector<std::string> ProductRates::needed_cases() {
  std::vector<std::string> names;
  for (const Precision precision : precisions) {
    for (const int size : sizes) names.push_back(case_of(precision, size));
  }
  return names;
}

std::optional<ProductRates> ProductRates::from(const std::map<std::string, double>& times_ns) {
  ProductRates rates;
  for (const Precision precision : precisions) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto known = times_ns.find(case_of(precision, sizes[i]));
      if (known == times_ns.end() || !(known->second > 0)) return std::nullopt;
      rates.times_ns_[precision][i] = known->second;
    }
  }
  return rates;
}

double ProductRates::time_after(Precision now, Precision then, double ns) const {
  const auto& now_ns = times_ns_.at(now);
  const auto share_at = [&](std::size_t i) {
    return std::min(1.0, times_ns_.at(then)[i] / now_ns[i]);
  };
  std::size_t high = 0;
  while (high < now_ns.size() && now_ns[high] < ns) ++high;
  if (high == 0) return ns * share_at(0);
  if (high == now_ns.size()) return ns * share_at(high - 1);
  const double between =
      std::log(ns / now_ns[high - 1]) / std::log(now_ns[high] / now_ns[high - 1]);
  return ns * share_at(high - 1) * std::pow(share_at(high) / share_at(high - 1), between);
}

}  // namespace launchbench::advise
