#include "tune/device/piece.hpp"

#include <cmath>

namespace launchbench::tune {
namespace {

// In every type of real, a NaN has these bits of its highest byte set.
constexpr unsigned char high_exponent_bits = 0x7C;

// Calls `work` with a zero of the unsigned type that has this width.
template <class Work>
void with_type_of(std::size_t width, const Work& work) {
  switch (width) {
    case 1: work(std::uint8_t{}); break;
    case 2: work(std::uint16_t{}); break;
    case 4: work(std::uint32_t{}); break;
    default: work(std::uint64_t{});
  }
}

template <class Bits>
Bits bits_at(const char* elements, std::size_t index) {
  Bits bits{};
  std::memcpy(&bits, elements + index * sizeof bits, sizeof bits);
  return bits;
}

template <class Bits>
Bits filled_with(char byte) {
  Bits bits{};
  std::memset(&bits, byte, sizeof bits);
  return bits;
}

// Sets each marked element to what `change` makes of its bits and its index.
template <class Bits, class Change>
void change_marked(char* elements, const Marks& marks, const Change& change) {
  const std::uint8_t* const is_marked = marks.data();
  const std::size_t count = marks.size();
  for (std::size_t i = 0; i < count; ++i) {
    const Bits old = bits_at<Bits>(elements, i);
    const auto changed = static_cast<Bits>(change(old, i));
    const Bits chosen = is_marked[i] != 0 ? changed : old;
    std::memcpy(elements + i * sizeof chosen, &chosen, sizeof chosen);
  }
}

// Sets each mark to what `decide` makes of it and its index.
template <class Decide>
void change_marks(Marks& marks, const Decide& decide) {
  std::uint8_t* const each = marks.data();
  const std::size_t count = marks.size();
  for (std::size_t i = 0; i < count; ++i) each[i] = static_cast<std::uint8_t>(decide(each[i], i));
}

}  // namespace

bool Piece::has_nan(const Bytes& memory, std::size_t first, std::size_t end) const {
  if (!is_real(buffer.scalar)) return false;
  for (std::size_t i = first; i < end; ++i) {
    const auto highest = static_cast<unsigned char>(memory[place_of(i + 1) - 1]);
    const bool may_be_nan = (highest & high_exponent_bits) == high_exponent_bits;
    if (may_be_nan && std::isnan(value_in(memory, i))) return true;
  }
  return false;
}

void Piece::copy(const Bytes& from, Bytes& to, const Marks& marks) const {
  with_type_of(width_, [&]<class Bits>(Bits /*zero*/) {
    change_marked<Bits>(&to[place_of(0)], marks,
                        [source = &from[place_of(0)]](Bits /*old*/, std::size_t i) {
                          return bits_at<Bits>(source, i);
                        });
  });
}

void Piece::poison(Bytes& memory, const Marks& marks, char byte) const {
  with_type_of(width_, [&]<class Bits>(Bits /*zero*/) {
    const Bits poison = filled_with<Bits>(byte);
    change_marked<Bits>(&memory[place_of(0)], marks,
                        [poison](Bits /*old*/, std::size_t /*i*/) { return poison; });
  });
}

std::size_t Piece::bytes_before_a_word() const {
  return (word_bytes - buffer.address % word_bytes) % word_bytes;
}

void Piece::flip(Bytes& memory, const Marks& marks) const {
  const std::size_t step = width_ == 1 ? word_bytes : 1;
  const std::size_t first = width_ == 1 ? bytes_before_a_word() : 0;
  auto* const elements = reinterpret_cast<std::uint8_t*>(&memory[place_of(0)]);
  const std::uint8_t* const is_marked = marks.data();
  const std::size_t count = marks.size();
  const std::size_t width = width_;
  for (std::size_t i = first; i < count; i += step) elements[i * width] ^= is_marked[i];
}

void Piece::mark_differences(const Bytes& one, const Bytes& other, Marks& marks) const {
  with_type_of(width_, [&]<class Bits>(Bits /*zero*/) {
    change_marks(marks, [left = &one[place_of(0)], right = &other[place_of(0)]](unsigned mark,
                                                                                std::size_t i) {
      return mark | static_cast<unsigned>(bits_at<Bits>(left, i) != bits_at<Bits>(right, i));
    });
  });
}

void Piece::mark_whole_words(Marks& marks) const {
  if (width_ > 1) return;
  const auto join = [&](std::size_t start, std::size_t count) {
    std::uint8_t* const word = marks.data() + start;
    std::uint8_t any = 0;
    for (std::size_t i = 0; i < count; ++i) any |= word[i];
    std::fill_n(word, count, any);
  };
  std::size_t start = std::min(bytes_before_a_word(), marks.size());
  join(0, start);
  for (; start + word_bytes <= marks.size(); start += word_bytes) join(start, word_bytes);
  join(start, marks.size() - start);
}

void Piece::keep_marks_of_poison(const Bytes& memory, char byte, Marks& marks) const {
  with_type_of(width_, [&]<class Bits>(Bits /*zero*/) {
    const Bits poison = filled_with<Bits>(byte);
    change_marks(marks, [elements = &memory[place_of(0)], poison](unsigned mark, std::size_t i) {
      return mark & static_cast<unsigned>(bits_at<Bits>(elements, i) == poison);
    });
  });
}

}  // namespace launchbench::tune
