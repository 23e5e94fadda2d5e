#include "steps/repeats.hpp"

#include <algorithm>

namespace launchbench::steps {
namespace {

// With fewer, it is a feature of the step around it, and no loop of its own.
constexpr std::size_t fewest_repeats_of_an_inner_loop = 16;
constexpr std::size_t longest_inner_period = 64;
// Some sequences match themselves at every shift. This keeps the search linear for them.
constexpr std::size_t comparisons_for_each_symbol = 400;

// How many symbols from `at` on are the same as those a period later.
std::size_t match_ahead(Symbols symbols, std::size_t at, std::size_t period) {
  const Symbols later = symbols.subspan(std::min(at + period, symbols.size()));
  return static_cast<std::size_t>(std::ranges::mismatch(later, symbols.subspan(at)).in1 -
                                  later.begin());
}

std::size_t match_behind(Symbols symbols, std::size_t at, std::size_t period) {
  std::size_t length = 0;
  while (length < at && symbols[at - length - 1] == symbols[at - length - 1 + period]) ++length;
  return length;
}

class Search {
 public:
  Search(Symbols symbols, Leftover leftover)
      : symbols_{symbols},
        leftover_{leftover},
        comparisons_left_{comparisons_for_each_symbol * symbols.size()} {}

  // A repeat either holds the middle, or lies to one side of it.
  void add_repeats_in(std::size_t first, std::size_t end, std::vector<Repeat>& found) {
    if (end - first < fewest_repeats) return;
    const std::size_t middle = (end - first) / 2;
    Repeat widest = widest_through(symbols_.subspan(first, end - first), middle);
    widest.first += first;
    if (widest.count == 0) {
      add_repeats_in(first, first + middle, found);
      add_repeats_in(first + middle + 1, end, found);
      return;
    }
    add_repeats_in(first, widest.first, found);
    found.push_back(widest);
    add_repeats_in(widest.end(), end, found);
  }

 private:
  Repeat widest_through(Symbols symbols, std::size_t at) {
    Repeat widest;
    std::size_t widest_span = 0;
    const std::size_t longest = std::min(longest_period, symbols.size() / fewest_repeats);
    for (std::size_t period = 1; period <= longest && comparisons_left_ > 0; ++period) {
      if (widest.count > 0 && period % widest.period == 0 && 2 * period <= widest_span) continue;
      // The middle is in the repeat's last copy, or has another copy after it.
      for (const std::size_t left : {at, at - period}) {
        if (symbols[left] != symbols[left + period]) continue;
        const std::size_t behind = match_behind(symbols, left, period);
        const std::size_t span = behind + match_ahead(symbols, left, period) + period;
        comparisons_left_ -= std::min(comparisons_left_, span - period);
        if (span < fewest_repeats * period || span <= widest_span) continue;
        const std::size_t skipped = leftover_ == Leftover::before ? span % period : 0;
        widest = {left - behind + skipped, period, span / period};
        widest_span = span;
      }
    }
    return widest;
  }

  Symbols symbols_;
  Leftover leftover_;
  std::size_t comparisons_left_;
};

Repeat inner_loop_at(Symbols symbols, std::size_t at) {
  for (std::size_t period = 1; period <= longest_inner_period; ++period) {
    const std::size_t count = match_ahead(symbols, at, period) / period + 1;
    if (count >= fewest_repeats_of_an_inner_loop) return {at, period, count};
  }
  return {};
}

}  // namespace

std::vector<Repeat> widest_repeats(Symbols symbols, Leftover leftover) {
  std::vector<Repeat> found;
  Search{symbols, leftover}.add_repeats_in(0, symbols.size(), found);
  return found;
}

std::vector<Repeat> innermost_repeats(Symbols symbols) {
  std::vector<Repeat> found;
  Search search{symbols, Leftover::after};
  std::size_t searched_until = 0;
  for (std::size_t at = 0; at < symbols.size();) {
    const Repeat inner = inner_loop_at(symbols, at);
    if (inner.count == 0) {
      ++at;
      continue;
    }
    search.add_repeats_in(searched_until, at, found);
    found.push_back(inner);
    at = searched_until = inner.end();
  }
  search.add_repeats_in(searched_until, symbols.size(), found);
  return found;
}

}  // namespace launchbench::steps
