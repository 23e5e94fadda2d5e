#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

namespace launchbench {

/// Tells whether bytes have changed by accident. It is no defence against a forger.
class Digest {
 public:
  Digest& add(std::string_view bytes) {
    value_ = value_ * 31 + std::hash<std::string_view>{}(bytes);
    return *this;
  }
  [[nodiscard]] std::string text() const { return fmt::format("{:016x}", value_); }

 private:
  std::size_t value_{0};
};

inline std::string digest_of(std::string_view bytes) {
  return Digest{}.add(bytes).text();
}

}  // namespace launchbench
