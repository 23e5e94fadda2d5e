#include "tune/device/written_memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/tolerance.hpp"
#include "tune/device/piece.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t word_bytes = 4;
constexpr std::size_t tensor_map_bytes = 128;
constexpr std::size_t tensor_map_alignment = 64;
constexpr std::size_t values_sampled = 4096;
// Each costs three replays. The rest are taken as being worked on in place.
constexpr std::size_t most_pieces_poisoned = 32;
constexpr char nan_poison = '\xFF';
constexpr char finite_poison = '\x5A';

bool has_any(const Marks& marks) {
  return std::ranges::find(marks, true) != marks.end();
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

  [[nodiscard]] bool agrees(const Bytes& result) const {
    return std::ranges::none_of(
        pieces_, [&](const Piece& piece) { return first_mismatch(piece, result).has_value(); });
  }

  void prove() {
    const Bytes result = replay_(before_);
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

  [[nodiscard]] std::string cause_of(const Piece& piece, const Bytes& result) const {
    if (replay_(before_) == result && replay_(before_) == result) {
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
      pieces_[i].for_each_difference(one, other,
                                     [&](std::size_t element) { marks_[i][element] = true; });
  }

  [[nodiscard]] bool is_an_address(std::uint64_t word) const {
    const auto next = std::ranges::upper_bound(memory_.pieces, word, {}, &Buffer::address);
    return next != memory_.pieces.begin() &&
           word - std::prev(next)->address <= std::prev(next)->bytes();
  }

  // A flipped bit would make a pointer fault, and so it would a tensor map, which begins with one.
  void find_descriptors() {
    is_in_a_descriptor_.resize(before_.size());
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
        std::fill_n(is_in_a_descriptor_.begin() + static_cast<std::ptrdiff_t>(place),
                    std::min(bytes, buffer.bytes() - at), true);
      }
    }
  }

  // Flips the lowest bit of the chosen elements. Bytes of no known type go by words, since a higher
  // bit of an index would take it out of range.
  template <class Choose>
  void flip(const Piece& piece, Bytes& memory, const Choose& is_chosen) const {
    const std::size_t width = size_of(piece.buffer.scalar);
    for (std::size_t i = 0; i < piece.buffer.count; ++i) {
      const std::uint64_t address = piece.buffer.address + i * width;
      if ((width == 1 && address % word_bytes != 0) || !is_chosen(i)) continue;
      if (!is_in_a_descriptor_[piece.place_of(i)]) memory[piece.place_of(i)] ^= 1;
    }
  }

  void mark_what_is_overwritten() {
    // At random, since a copy of memory that is all flipped would leave it as it is. Each second
    // round flips the other half.
    for (std::uint64_t round = 0; round < 4; ++round) {
      Bytes disturbed = before_;
      for (const Piece& piece : pieces_) {
        flip(piece, disturbed, [&](std::size_t i) {
          return random_value<bool>(round / 2, piece.place_of(i)) == (round % 2 == 0);
        });
      }
      mark_differences(disturbed, replay_(disturbed));
    }
    // What chance has hidden shows once the inputs are left alone.
    for (std::size_t each = 0, tried = 0; each < pieces_.size() && tried < most_pieces_poisoned;
         ++each) {
      if (!has_any(marks_[each])) continue;
      ++tried;
      Bytes disturbed = before_;
      flip(pieces_[each], disturbed, [&](std::size_t i) { return !marks_[each][i]; });
      pieces_[each].for_each_difference(disturbed, replay_(disturbed),
                                        [&](std::size_t i) { marks_[each][i] = true; });
    }
    for (std::size_t each = 0; each < pieces_.size(); ++each)
      mark_whole_words(pieces_[each], marks_[each]);
  }

  static void mark_whole_words(const Piece& piece, Marks& marks) {
    if (size_of(piece.buffer.scalar) > 1 || !has_any(marks)) return;
    for (std::size_t start = 0; start < marks.size();) {
      const std::size_t end =
          std::min(marks.size(), start + word_bytes - (piece.buffer.address + start) % word_bytes);
      const auto first = marks.begin() + static_cast<std::ptrdiff_t>(start);
      const auto last = marks.begin() + static_cast<std::ptrdiff_t>(end);
      if (std::find(first, last, true) != last) std::fill(first, last, true);
      start = end;
    }
  }

  // Poison in an index or a counter that the kernel reads could make it fault or hang. So integers
  // get a flipped bit first, which must be overwritten and must change nothing else.
  [[nodiscard]] bool may_be_poisoned(const Piece& piece, const Marks& marks) const {
    if (is_real(piece.buffer.scalar)) return true;
    Bytes disturbed = before_;
    flip(piece, disturbed, [&](std::size_t i) { return marks[i]; });
    return agrees(replay_(disturbed));
  }

  // Whether the program's output comes whatever the marked elements held. Those that keep their
  // poison are not written, and lose their mark.
  [[nodiscard]] bool survives(const Piece& piece, Marks& marks,
                              std::initializer_list<char> poisons) const {
    std::vector<Bytes> results;
    Marks written(marks.size());
    for (const char byte : poisons) {
      Bytes poisoned = before_;
      piece.poison(poisoned, marks, byte);
      const Bytes& result = results.emplace_back(replay_(poisoned));
      for (std::size_t i = 0; i < marks.size(); ++i)
        written[i] = written[i] || (marks[i] && !piece.is_poison(result, i, byte));
    }
    for (Bytes& result : results) {
      for (std::size_t i = 0; i < marks.size(); ++i) {
        if (marks[i] && !written[i]) piece.copy(before_, result, i);
      }
      if (!agrees(result)) return false;
    }
    marks = std::move(written);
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
    Bytes initial = before_;
    piece.poison(initial, marks, finite_poison);
    add(piece, marks, initial, takes_any);
    return true;
  }

  // Disturbed indices send writes to places that the real launch leaves alone.
  void drop_what_stays_flipped(const Piece& piece, Marks& marks) const {
    Bytes disturbed = before_;
    flip(piece, disturbed, [&](std::size_t i) { return marks[i]; });
    const Bytes result = replay_(disturbed);
    const std::size_t step = size_of(piece.buffer.scalar) == 1 ? word_bytes : 1;
    piece.for_each_difference(disturbed, before_, [&](std::size_t first) {
      const std::size_t count = std::min(step, marks.size() - first);
      if (piece.part_of(result, first, count) != piece.part_of(disturbed, first, count) ||
          piece.part_of(before_, first, count) != piece.part_of(after_, first, count))
        return;
      std::fill_n(marks.begin() + static_cast<std::ptrdiff_t>(first), count, false);
    });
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
    const auto first = static_cast<std::size_t>(std::ranges::find(marks, true) - marks.begin());
    const auto end =
        static_cast<std::size_t>(marks.rend() - std::find(marks.rbegin(), marks.rend(), true));
    if (first > 0) found_.buffers.push_back(part(piece, 0, first));
    if (first == marks.size()) return;

    Buffer output = part(piece, first, end);
    const bool is_dense = static_cast<std::size_t>(std::ranges::count(marks, true)) == output.count;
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
    for (std::size_t i = first; i < end && is_real(output.scalar); ++i) {
      if (!std::isnan(piece.value_in(after_, i))) continue;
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
  std::vector<bool> is_in_a_descriptor_;  // For each byte of the memory.
  Replayed found_;
};

}  // namespace

Replayed find_outputs(const CapturedMemory& memory, const Replay& replay, bool disturbs,
                      const fs::path& folder) {
  return Finder{memory, replay, folder}.run(disturbs);
}

}  // namespace launchbench::tune
