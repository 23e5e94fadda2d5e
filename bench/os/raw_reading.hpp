// Bounds-checked reading of a binary file that may be damaged.
#pragma once

#include <cstdint>
#include <string_view>

#include "os/errors.hpp"

namespace launchbench {

inline std::string_view slice(std::string_view data, std::uint64_t offset, std::uint64_t size) {
  if (offset > data.size() || size > data.size() - offset) {
    throw UsageError{"it is cut short or damaged"};
  }
  return data.substr(offset, size);
}

template <class T>
T read_at(std::string_view data, std::uint64_t offset) {
  T value{};
  slice(data, offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace launchbench
