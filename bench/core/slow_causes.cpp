#include "core/slow_causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/counter_names.hpp"
#include "core/text.hpp"

namespace launchbench {
namespace {

using namespace counters;  // NOLINT(google-build-using-namespace): they are this file's subject.

constexpr double clearly = 1.4;
constexpr double small_grid_share = 0.75;
constexpr std::size_t most_sentences = 3;
// Traffic that is less than this share of a kernel's loads and stores explains nothing.
constexpr double least_share = 0.1;
constexpr double least_memory_bytes = 1e6;
// The compiler also sends moves and half-precision arithmetic through the tensor pipe, at two
// cycles each. The smallest matrix instruction takes four.
constexpr double most_cycles_each_when_unused = 2.1;
constexpr double least_cycles_each_when_used = 2.5;

// One quantity of both. What cannot be known is NaN, for which no comparison holds.
struct Pair {
  double slow;
  double fast;

  [[nodiscard]] bool is_clearly_more() const { return slow > clearly * fast; }
  [[nodiscard]] bool is_clearly_less() const { return fast > clearly * slow; }
  Pair operator+(const Pair& other) const { return {slow + other.slow, fast + other.fast}; }
  Pair operator-(const Pair& other) const { return {slow - other.slow, fast - other.fast}; }
  Pair operator/(const Pair& other) const { return {slow / other.slow, fast / other.fast}; }
};

std::string figure(double value) {
  if (value >= 1e9) return fmt::format("{:.3g} billion", value / 1e9);
  if (value >= 1e6) return fmt::format("{:.3g} million", value / 1e6);
  return value >= 10 ? fmt::format("{:.0f}", value) : fmt::format("{:.2g}", value);
}

class Comparison {
 public:
  Comparison(const KernelEvidence& slow, const KernelEvidence& fast) : slow_{slow}, fast_{fast} {}

  std::vector<std::string> sentences(int sm_count) {
    const bool has_small_grid = compare_grids(sm_count);
    compare_tensor_cores();
    compare_local_memory();
    const bool scatters_loads = compare_coalescing(load_sectors, load_requests, "load");
    compare_coalescing(store_sectors, store_requests, "store");
    compare_shared_memory();
    compare_traffic(of(atomic_sectors) + of(reduction_sectors), "touches", " sectors with atomics");
    if (const Pair lanes = of(thread_instructions) / of(warp_instructions); lanes.is_clearly_less())
      say("runs", lanes, " of a warp's 32 threads at a time");

    if (const Pair loads = of(load_sectors);
        !scatters_loads && loads.fast > 0 && loads.is_clearly_more())
      say("loads", loads, " sectors");
    if (const Pair bytes = of(memory_bytes);
        bytes.slow > least_memory_bytes && bytes.is_clearly_more())
      say("moves", bytes, " bytes beyond L2");
    if (const Pair warps = of(warp_cycles) / of(active_cycles);
        !has_small_grid && warps.is_clearly_less())
      say("keeps", warps, " warps on a multiprocessor");
    if (const Pair instructions = of(warp_instructions); instructions.is_clearly_more())
      say("executes", instructions, " warp instructions");
    found_.resize(std::min(found_.size(), most_sentences));
    return found_;
  }

 private:
  [[nodiscard]] Pair of(const char* counter) const {
    const auto value = [&](const KernelEvidence& kernel) {
      return kernel.counters.contains(counter) ? kernel.counters.at(counter) : std::nan("");
    };
    return {value(slow_), value(fast_)};
  }

  void say(const char* verb, const Pair& values, const std::string& what) {
    found_.push_back(fmt::format("{0} {1} {2}{3}, {4} {1} {5}.", slow_.label, verb,
                                 figure(values.slow), what, fast_.label, figure(values.fast)));
  }

  // A library's grid is not known, and is taken to fill the GPU.
  bool compare_grids(int sm_count) {
    if (!slow_.blocks || !is_small_grid(*slow_.blocks, sm_count)) return false;
    const Pair blocks{static_cast<double>(*slow_.blocks),
                      static_cast<double>(fast_.blocks.value_or(2 * std::int64_t{sm_count}))};
    if (!blocks.is_clearly_less()) return false;
    found_.push_back(fmt::format("{} has only {}, so {} of the {} multiprocessors are idle.",
                                 slow_.label,
                                 counted(static_cast<std::size_t>(*slow_.blocks), "block"),
                                 sm_count - *slow_.blocks, sm_count));
    return true;
  }

  void compare_tensor_cores() {
    const Pair cycles = of(tensor_cycles);
    const Pair instructions = of(tensor_instructions);
    if (cycles.slow <= most_cycles_each_when_unused * instructions.slow &&
        cycles.fast > least_cycles_each_when_used * instructions.fast)
      found_.push_back(
          fmt::format("{} uses the tensor cores, and {} does not.", fast_.label, slow_.label));
  }

  // A spill on a path that is seldom taken costs nothing, which only the counters can show.
  void compare_local_memory() {
    const Pair sectors = of(local_load_sectors) + of(local_store_sectors);
    const bool spills_more = Pair{slow_.spill_bytes, fast_.spill_bytes}.is_clearly_more();
    const bool may_matter =
        std::isnan(sectors.slow) || (sectors.is_clearly_more() && matters(sectors.slow));
    if (spills_more && may_matter) {
      found_.push_back(
          fmt::format("{} spills registers to local memory: {:.0f} bytes of loads and stores.",
                      slow_.label, slow_.spill_bytes));
    } else if (const Pair local{slow_.local_bytes, fast_.local_bytes};
               local.is_clearly_more() && may_matter) {
      say("keeps", local, " bytes a thread in local memory (spills or indexed arrays)");
    } else {
      compare_traffic(sectors, "moves", " sectors of local memory (spills or indexed arrays)");
    }
  }

  // Wider accesses also touch more sectors a request, but no more in all.
  bool compare_coalescing(const char* sectors, const char* requests, const char* kind) {
    const Pair each = of(sectors) / of(requests);
    const bool is_scattered =
        each.is_clearly_more() && of(sectors).is_clearly_more() && matters(of(sectors).slow);
    if (is_scattered) say("touches", each, fmt::format(" sectors a {} request", kind));
    return is_scattered;
  }

  void compare_shared_memory() {
    const Pair passes = of(shared_passes);
    const Pair ways = passes / (passes - of(bank_conflicts));
    if (ways.is_clearly_more() && passes.slow > passes.fast && matters(passes.slow))
      say("needs", ways, " passes for an access to shared memory (bank conflicts)");
  }

  void compare_traffic(const Pair& sectors, const char* verb, const char* what) {
    if (sectors.is_clearly_more() && matters(sectors.slow)) say(verb, sectors, what);
  }

  [[nodiscard]] bool matters(double count) const {
    return count > least_share * (of(load_sectors) + of(store_sectors)).slow;
  }

  const KernelEvidence& slow_;
  const KernelEvidence& fast_;
  std::vector<std::string> found_;
};

}  // namespace

bool is_small_grid(std::int64_t blocks, int sm_count) {
  return static_cast<double>(blocks) <= small_grid_share * sm_count;
}

std::vector<std::string> slow_causes(const KernelEvidence& slow, const KernelEvidence& fast,
                                     int sm_count) {
  return Comparison{slow, fast}.sentences(sm_count);
}

}  // namespace launchbench
