// One buffer of a capture, within copies of all captured memory on the host. Those can hold
// gigabytes, so the loops over elements have no branch, and the compiler can vectorise them.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "tune/job/request.hpp"

namespace launchbench::tune {

/// 0 or 1 for each element of a piece.
using Marks = std::vector<std::uint8_t>;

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
  [[nodiscard]] bool has_nan(const Bytes& memory, std::size_t first, std::size_t end) const;

  // These change the marked elements.
  void copy(const Bytes& from, Bytes& to, const Marks& marks) const;
  void poison(Bytes& memory, const Marks& marks, char byte) const;
  /// The lowest bit. Bytes of no known type go by words, since a higher bit of an index would take
  /// it out of range.
  void flip(Bytes& memory, const Marks& marks) const;

  // These add marks.
  void mark_differences(const Bytes& one, const Bytes& other, Marks& marks) const;
  /// For bytes of no known type: all of each word that has a mark.
  void mark_whole_words(Marks& marks) const;

  /// Takes the mark from each element that is not poison.
  void keep_marks_of_poison(const Bytes& memory, char byte, Marks& marks) const;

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

  static constexpr std::size_t word_bytes = 4;
  Buffer buffer;

 private:
  [[nodiscard]] std::size_t bytes_before_a_word() const;

  std::size_t width_;
};

}  // namespace launchbench::tune
