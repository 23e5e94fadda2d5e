#include "tune/device/written_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "core/tolerance.hpp"
#include "tune/device/piece.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t tensor_map_bytes = 128;
constexpr std::size_t tensor_map_alignment = 64;
constexpr std::size_t values_sampled = 4096;
// Each costs three replays. The rest are taken as being worked on in place.
constexpr std::size_t most_pieces_poisoned = 32;
constexpr char nan_poison = '\xFF';
constexpr char finite_poison = '\x5A';

bool has_any(const Marks& marks) {
  return !marks.empty() && std::memchr(marks.data(), 1, marks.size()) != nullptr;
}

Marks inverted(Marks marks) {
  for (std::uint8_t& mark : marks) mark ^= 1U;
  return marks;
}

// Each element by its own chance. One draw serves eight.
Marks random_half(const Piece& piece, std::uint64_t seed) {
  constexpr std::size_t draw_bytes = sizeof(std::uint64_t);
  constexpr std::uint64_t lowest_bits = 0x0101'0101'0101'0101U;
  Marks marks(piece.buffer.count + draw_bytes);
  for (std::size_t i = 0; i < piece.buffer.count; i += draw_bytes) {
    const std::uint64_t draw = random_value<std::uint64_t>(seed, piece.place_of(i)) & lowest_bits;
    std::memcpy(&marks[i], &draw, draw_bytes);
  }
  marks.resize(piece.buffer.count);
  return marks;
}

class Finder {
 public:
  Finder(const CapturedMemory& memory, const Replay& replay, fs::path folder)
      : memory_{memory},
        before_{memory.before},
        after_{memory.after},
        replay_{replay},
        folder_{std::move(folder)},
        pieces_{memory.pieces.begin(), memory.pieces.end()} {}

  Replayed run(bool disturbs) && {
    prove();
    if (!found_.problem.empty()) return found_;
    for (const Piece& piece : pieces_) marks_.emplace_back(piece.buffer.count);
    mark_differences(before_, after_);
    if (disturbs) {
      find_descriptors();
      mark_what_is_overwritten();
    }
    std::size_t poisoned = 0;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      const bool tries_poison = disturbs && has_any(marks_[i]) && poisoned++ < most_pieces_poisoned;
      if (!tries_poison || !add_as_overwritten(pieces_[i], marks_[i]))
        add(pieces_[i], marks_[i], before_);
    }
    return found_;
  }

 private:
  // The first element that is not the program's, within the tolerance for reals.
  [[nodiscard]] std::optional<std::size_t> first_mismatch(const Piece& piece,
                                                          const Bytes& result) const {
    const bool has_tolerance = is_real(piece.buffer.scalar);
    std::optional<std::size_t> first;
    std::vector<double> sample;
    piece.for_each_difference(result, after_, [&](std::size_t i) {
      if (!first) first = i;
      if (has_tolerance && sample.size() < values_sampled)
        sample.push_back(piece.value_in(after_, i));
    });
    if (!first || !has_tolerance) return first;
    const auto allowance = allowance_for(
        {piece.buffer.scalar, piece.buffer.count, spread_of(sample)}, memory_.tolerance);
    first.reset();
    piece.for_each_difference(result, after_, [&](std::size_t i) {
      if (first) return;
      const double expected = piece.value_in(after_, i);
      const double allowed =
          allowance.relative * std::abs(expected) + allowance.absolute + allowance.most;
      const bool is_near =
          std::isfinite(expected) && std::abs(piece.value_in(result, i) - expected) <= allowed;
      if (!is_near) first = i;
    });
    return first;
  }

  // Copies of the memory are reused, since new pages cost more than filling them does.
  Bytes& fresh_copy() { return disturbed_ = before_; }
  Bytes& replay(const Bytes& memory, std::size_t slot = 0) {
    replay_(memory, results_.at(slot));
    return results_.at(slot);
  }

  [[nodiscard]] bool agrees(const Bytes& result) const {
    return std::ranges::none_of(
        pieces_, [&](const Piece& piece) { return first_mismatch(piece, result).has_value(); });
  }

  void prove() {
    const Bytes& result = replay(before_);
    found_.is_exact = result == after_;
    for (const Piece& piece : pieces_) {
      const auto element = first_mismatch(piece, result);
      if (!element) continue;
      found_.problem = fmt::format("{}, element {} is {:.8g}, and was {:.8g} in the program. {}",
                                   piece.buffer.label, *element, piece.value_in(result, *element),
                                   piece.value_in(after_, *element), cause_of(piece, result));
      return;
    }
  }

  std::string cause_of(const Piece& piece, const Bytes& result) {
    if (replay(before_, 1) == result && replay(before_, 1) == result) {
      return "Replays agree with each other, so the kernel depends on memory that could not be "
             "found or on timing, or another thread wrote meanwhile; capture another launch, or "
             "use --args";
    }
    return fmt::format("Replays differ from each other too, as when atomics reorder; {}",
                       is_real(piece.buffer.scalar)
                           ? "raise --rtol"
                           : "for reals, give a source file whose signature has their type, and "
                             "otherwise use --args");
  }

  void mark_differences(const Bytes& one, const Bytes& other) {
    for (std::size_t i = 0; i < pieces_.size(); ++i)
      pieces_[i].mark_differences(one, other, marks_[i]);
  }

  [[nodiscard]] bool is_an_address(std::uint64_t word) const {
    const Buffer& last = memory_.pieces.back();
    if (word < memory_.pieces.front().address || word > last.address + last.bytes()) return false;
    const auto next = std::ranges::upper_bound(memory_.pieces, word, {}, &Buffer::address);
    return next != memory_.pieces.begin() &&
           word - std::prev(next)->address <= std::prev(next)->bytes();
  }

  // A flipped bit would make a pointer fault, and so it would a tensor map, which begins with one.
  void find_descriptors() {
    for (const Piece& piece : pieces_) {
      const Buffer& buffer = piece.buffer;
      std::uint64_t word = 0;
      const std::size_t first = (sizeof word - buffer.address % sizeof word) % sizeof word;
      for (std::size_t at = first; at + sizeof word <= buffer.bytes(); at += sizeof word) {
        const std::size_t place = piece.place_of(0) + at;
        std::memcpy(&word, &before_[place], sizeof word);
        if (!is_an_address(word)) continue;
        const bool may_be_a_map = (buffer.address + at) % tensor_map_alignment == 0;
        const std::size_t bytes = may_be_a_map ? tensor_map_bytes : sizeof word;
        descriptors_.push_back({place, std::min(bytes, buffer.bytes() - at)});
      }
    }
  }

  const Bytes& with_descriptors_intact(Bytes& memory) const {
    for (const auto& [place, bytes] : descriptors_)
      memory.replace(place, bytes, before_, place, bytes);
    return memory;
  }

  const Bytes& flipped(const Piece& piece, const Marks& marks) {
    Bytes& memory = fresh_copy();
    piece.flip(memory, marks);
    return with_descriptors_intact(memory);
  }

  void mark_what_is_overwritten() {
    // At random, since a copy of memory that is all flipped would leave it as it is. Each second
    // round flips the other half.
    for (std::uint64_t round = 0; round < 4; ++round) {
      Bytes& disturbed = fresh_copy();
      for (const Piece& piece : pieces_) {
        Marks half = random_half(piece, round / 2);
        if (round % 2 == 1) half = inverted(std::move(half));
        piece.flip(disturbed, half);
      }
      with_descriptors_intact(disturbed);
      mark_differences(disturbed, replay(disturbed));
    }
    // What chance has hidden shows once the inputs are left alone.
    for (std::size_t each = 0, tried = 0; each < pieces_.size() && tried < most_pieces_poisoned;
         ++each) {
      if (!has_any(marks_[each])) continue;
      ++tried;
      const Bytes& disturbed = flipped(pieces_[each], inverted(marks_[each]));
      pieces_[each].mark_differences(disturbed, replay(disturbed), marks_[each]);
    }
    for (std::size_t each = 0; each < pieces_.size(); ++each) {
      if (has_any(marks_[each])) pieces_[each].mark_whole_words(marks_[each]);
    }
  }

  // Poison in an index or a counter that the kernel reads could make it fault or hang. So integers
  // get a flipped bit first, which must be overwritten and must change nothing else.
  bool may_be_poisoned(const Piece& piece, const Marks& marks) {
    return is_real(piece.buffer.scalar) || agrees(replay(flipped(piece, marks)));
  }

  // Whether the program's output comes whatever the marked elements held. Those that keep their
  // poison are not written, and lose their mark.
  bool survives(const Piece& piece, Marks& marks, std::initializer_list<char> poisons) {
    Marks unwritten = marks;
    std::size_t slots = 0;
    for (const char byte : poisons) {
      Bytes& poisoned = fresh_copy();
      piece.poison(poisoned, marks, byte);
      piece.keep_marks_of_poison(replay(poisoned, slots++), byte, unwritten);
    }
    for (Bytes& result : std::span{results_}.first(slots)) {
      piece.copy(before_, result, unwritten);
      if (!agrees(result)) return false;
    }
    std::ranges::transform(marks, unwritten, marks.begin(), std::minus<std::uint8_t>{});
    return true;
  }

  // False, and nothing added, if the kernel reads what it writes.
  bool add_as_overwritten(const Piece& piece, Marks marks) {
    if (!is_real(piece.buffer.scalar)) drop_what_stays_flipped(piece, marks);
    if (!has_any(marks) || !may_be_poisoned(piece, marks)) return false;
    const bool takes_any = survives(piece, marks, {nan_poison, finite_poison});
    // A product with zero, as in beta * C, passes NaN on. Where that output is stale, a number
    // serves.
    const bool is_stale = !first_mismatch(piece, before_);
    if (!takes_any && !(is_stale && survives(piece, marks, {finite_poison}))) return false;
    Bytes& initial = fresh_copy();
    piece.poison(initial, marks, finite_poison);
    add(piece, marks, initial, takes_any);
    return true;
  }

  // Disturbed indices send writes to places that the real launch leaves alone.
  void drop_what_stays_flipped(const Piece& piece, Marks& marks) {
    const Bytes& disturbed = flipped(piece, marks);
    Marks was_flipped(marks.size());
    piece.mark_differences(disturbed, before_, was_flipped);
    piece.mark_whole_words(was_flipped);
    Marks was_written(marks.size());
    piece.mark_differences(replay(disturbed), disturbed, was_written);
    piece.mark_differences(before_, after_, was_written);
    piece.mark_whole_words(was_written);
    for (std::size_t i = 0; i < marks.size(); ++i) {
      if (was_flipped[i] > was_written[i]) marks[i] = 0;
    }
  }

  [[nodiscard]] std::string file_with(std::string_view bytes, const char* kind) const {
    const fs::path path = folder_ / fmt::format("{}{}", kind, found_.expected_files.size());
    write_file(path, bytes);
    return path;
  }

  static Buffer part(const Piece& piece, std::size_t first, std::size_t end) {
    Buffer buffer = piece.buffer;
    if (first > 0) buffer.label += fmt::format(" from element {}", first);
    buffer.count = end - first;
    buffer.address += first * size_of(buffer.scalar);
    buffer.fill.offset = piece.place_of(first);
    return buffer;
  }

  // One output spans all marked elements. What lies around it must stay as it is.
  void add(const Piece& piece, const Marks& marks, const Bytes& initial,
           bool takes_any_poison = false) {
    const auto first = static_cast<std::size_t>(std::ranges::find(marks, 1) - marks.begin());
    const auto end =
        static_cast<std::size_t>(marks.rend() - std::find(marks.rbegin(), marks.rend(), 1));
    if (first > 0) found_.buffers.push_back(part(piece, 0, first));
    if (first == marks.size()) return;

    Buffer output = part(piece, first, end);
    const bool is_dense = static_cast<std::size_t>(std::ranges::count(marks, 1)) == output.count;
    output.role = takes_any_poison && is_dense ? Buffer::Role::out : Buffer::Role::inout;
    if (output.role == Buffer::Role::out) {
      output.fill = {.kind = Fill::Kind::poison};
    } else if (&initial != &before_) {
      output.fill = {.kind = Fill::Kind::file,
                     .file = file_with(piece.part_of(initial, first, output.count), "initial")};
    }
    if (output.role == Buffer::Role::inout && !first_mismatch(piece, initial))
      ++found_.weak_outputs;
    found_.expected_files.push_back(
        file_with(piece.part_of(after_, first, output.count), "expected"));
    // The checks take NaN for a fault, so an output that holds one is compared by its bytes.
    if (piece.has_nan(after_, first, end)) {
      output.count = output.bytes();
      output.scalar = Scalar::u8;
    }
    found_.buffers.push_back(std::move(output));
    if (end < marks.size()) found_.buffers.push_back(part(piece, end, marks.size()));
  }

  const CapturedMemory& memory_;
  const Bytes& before_;
  const Bytes& after_;
  const Replay& replay_;
  fs::path folder_;
  std::vector<Piece> pieces_;
  std::vector<Marks> marks_;
  struct Descriptor {
    std::size_t place;
    std::size_t bytes;
  };
  std::vector<Descriptor> descriptors_;
  Bytes disturbed_;
  std::array<Bytes, 2> results_;
  Replayed found_;
};

}  // namespace

Replayed find_outputs(const CapturedMemory& memory, const Replay& replay, bool disturbs,
                      const fs::path& folder) {
  return Finder{memory, replay, folder}.run(disturbs);
}

}  // namespace launchbench::tune
