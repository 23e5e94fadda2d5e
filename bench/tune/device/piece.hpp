// One buffer of a capture, within copies of all captured memory on the host.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "tune/job/request.hpp"

namespace launchbench::tune {

/// One for each element of a piece.
using Marks = std::vector<bool>;

/// The offset of its fill is its place in each copy.
class Piece {
 public:
  explicit Piece(Buffer described) : buffer{std::move(described)}, width_{size_of(buffer.scalar)} {}

  [[nodiscard]] std::string_view part_of(const Bytes& memory, std::size_t first,
                                         std::size_t count) const {
    return std::string_view{memory}.substr(place_of(first), count * width_);
  }
  [[nodiscard]] double value_in(const Bytes& memory, std::size_t index) const {
    return static_cast<double>(load(buffer.scalar, Bytes{part_of(memory, index, 1)}, 0));
  }
  [[nodiscard]] std::size_t place_of(std::size_t index) const {
    return buffer.fill.offset + index * width_;
  }
  void copy(const Bytes& from, Bytes& to, std::size_t index) const {
    std::memcpy(&to[place_of(index)], &from[place_of(index)], width_);
  }
  void poison(Bytes& memory, const Marks& marks, char byte) const {
    for (std::size_t i = 0; i < marks.size(); ++i) {
      if (marks[i]) std::memset(&memory[place_of(i)], byte, width_);
    }
  }
  [[nodiscard]] bool is_poison(const Bytes& memory, std::size_t index, char byte) const {
    return part_of(memory, index, 1).find_first_not_of(byte) == std::string_view::npos;
  }

  template <class Visit>
  void for_each_difference(const Bytes& one, const Bytes& other, const Visit& visit) const {
    constexpr std::size_t stride = 1024;
    for (std::size_t first = 0; first < buffer.count; first += stride) {
      const std::size_t count = std::min(stride, buffer.count - first);
      if (part_of(one, first, count) == part_of(other, first, count)) continue;
      for (std::size_t i = first; i < first + count; ++i) {
        if (part_of(one, i, 1) != part_of(other, i, 1)) visit(i);
      }
    }
  }

  Buffer buffer;

 private:
  std::size_t width_;
};

}  // namespace launchbench::tune
