#include "os/core_sharing.hpp"

#include <sched.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "os/core_clock.hpp"

namespace launchbench {
namespace {

using namespace std::chrono_literals;

// An unshared core reads the same within 3%.
constexpr double slowness_when_shared = 1.09;
// The core that a thread has left polls for up to 0.4 ms, often right beside the new one.
constexpr auto longest_stay = 500us;
// One reading may fall into a pause of the other thread.
constexpr auto least_calm = 50us;
constexpr auto longest_search = 10ms;
// So where all cores are busy, searching takes a quarter of the time at most.
constexpr auto rest_after_a_vain_search = 30ms;
constexpr std::size_t cores_surveyed = 8;

// These are held back only by the decoder, which the two threads of a core use in turns.
void run_empty_instructions() {
  for (int i = 0; i < 400; ++i) asm volatile(".rept 64\n nop\n .endr");
}

unsigned present_node() {
  unsigned node = 0;
  getcpu(nullptr, &node);
  return node;
}

void pin_to(int core) {
  cpu_set_t only{};
  CPU_SET(static_cast<std::size_t>(core), &only);
  sched_setaffinity(0, sizeof only, &only);
}

class RealCores : public Cores {
 public:
  double slowness() override {
    // They take turns, so that an interrupt or a dip of the clock cannot spoil all runs of one.
    double chain_ns = time_ns(run_a_chain_of_sums);
    double empty_ns = std::numeric_limits<double>::infinity();
    for (int turn = 0; turn < 3; ++turn) {
      empty_ns = std::min(empty_ns, time_ns(run_empty_instructions));
      chain_ns = std::min(chain_ns, time_ns(run_a_chain_of_sums));
    }
    return empty_ns / chain_ns;
  }

  Clock::time_point now() override { return Clock::now(); }

  std::vector<int> others() override {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    const int own = sched_getcpu();
    std::vector<int> cores;
    for (int step = 1; step < CPU_SETSIZE; ++step) {
      const int core = (own + step) % CPU_SETSIZE;
      if (CPU_ISSET(static_cast<std::size_t>(core), &allowed)) cores.push_back(core);
    }
    return cores;
  }

  void move_to(int core) override {
    cpu_set_t allowed{};
    const int home = sched_getcpu();
    if (home < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    const unsigned home_node = present_node();
    pin_to(core);
    if (present_node() != home_node) pin_to(home);
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
};

}  // namespace

Cores& real_cores() {
  static RealCores cores;
  return cores;
}

bool CoreFinder::is_on_a_shared_core() {
  const double slowness = cores_.slowness();
  // One reading that is too low would make every core seem shared from then on.
  const double of_the_last_two = std::max(slowness, std::exchange(last_slowness_, slowness));
  least_slowness_ = std::min(least_slowness_, of_the_last_two);
  return slowness > slowness_when_shared * least_slowness_;
}

bool CoreFinder::becomes_unshared() {
  const auto arrival = cores_.now();
  auto last_shared = arrival;
  while (last_shared - arrival < longest_stay) {
    if (is_on_a_shared_core()) last_shared = cores_.now();
    if (cores_.now() - last_shared >= least_calm) return true;
  }
  return false;
}

void CoreFinder::move_to(int core) {
  cores_.move_to(core);
  ++moves_;
}

void CoreFinder::survey() {
  const std::vector<int> others = cores_.others();
  for (const int core : others | std::views::take(cores_surveyed)) {
    const auto arrival = cores_.now();
    while (cores_.now() - arrival < longest_stay) static_cast<void>(is_on_a_shared_core());
    move_to(core);
  }
}

bool CoreFinder::find_an_unshared_core() {
  if (!std::exchange(has_surveyed_, true)) survey();
  if (!is_on_a_shared_core()) return true;
  const auto start = cores_.now();
  if (start < rests_until_) return false;
  const std::vector<int> others = cores_.others();
  for (std::size_t tried = 0; !becomes_unshared(); ++tried) {
    if (cores_.now() - start >= longest_search) {
      rests_until_ = cores_.now() + rest_after_a_vain_search;
      return false;
    }
    if (!others.empty()) move_to(others[tried % others.size()]);
  }
  return true;
}

}  // namespace launchbench
