#include "inject/log/quick_calls.hpp"

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

constexpr float longest_offer_ns = 1e6;
constexpr std::int64_t longest_reading_ns = 2000;
// Over this time the counter's rate is known to within 0.1%.
constexpr std::int64_t least_time_to_compare_ns = 5'000'000;

std::uint64_t ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  std::uint64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return static_cast<std::uint64_t>(monotonic_ns());
#endif
}

[[gnu::flatten]] int take_the_quick_way(const EntryPoint& entry, Arguments& arguments,
                                        ThreadSlot& slot) {
  auto& own = *static_cast<QuickCalls*>(slot.state);
  // A counter that is behind, as another core's may be, wraps round to a time beyond the offer.
  const auto since_the_offer_ns = [&] {
    return own.ns_in_a_tick * static_cast<float>(ticks() - own.offered_at_ticks);
  };
  const std::uint64_t fingerprint = fingerprint_of(entry, arguments, own.seed);
  const FamiliarCall* const known = fingerprint != 0 ? own.familiar.find(fingerprint) : nullptr;
  const float start_ns = since_the_offer_ns();
  if (known == nullptr || known->kind == CallKind::wait || start_ns > longest_offer_ns) [[unlikely]]
    return show_to_the_tool(entry, arguments, slot);

  const int status = entry.call(arguments);
  const float end_ns = since_the_offer_ns();
  own.context.next(known->key.exact, known->key.any_size);
  if (status != CUDA_SUCCESS) [[unlikely]]
    return status;
  timeline::Call logged{own.offered_at_ns + static_cast<std::int64_t>(start_ns),
                        0,
                        known->operation,
                        known->stream,
                        known->event,
                        own.thread};
  if (end_ns >= start_ns && end_ns < 2 * longest_offer_ns) [[likely]] {
    logged.end_ns = own.offered_at_ns + static_cast<std::int64_t>(end_ns);
  } else {
    logged.end_ns = std::max(logged.start_ns, monotonic_ns());
  }
  own.queue->push(logged);
  return status;
}

}  // namespace

// Calls are put in order by their times, and the next one may read the clock itself. So the counter
// must never give a later time than the clock: both its start and its rate err towards earlier.
void QuickCalls::offer(DriverCall& call) {
  // The counter is read between two readings of the clock, to notice a thread that lost its core.
  offered_at_ns = monotonic_ns();
  offered_at_ticks = ticks();
  if (monotonic_ns() - offered_at_ns > longest_reading_ns) return;
  if (offered_at_ns - compared_at_ns >= least_time_to_compare_ns) {
    if (compared_at_ns != 0 && offered_at_ticks > compared_at_ticks) {
      const std::int64_t least_ns = offered_at_ns - compared_at_ns - longest_reading_ns;
      ns_in_a_tick = static_cast<float>(static_cast<double>(least_ns) /
                                        static_cast<double>(offered_at_ticks - compared_at_ticks));
    }
    compared_at_ticks = offered_at_ticks;
    compared_at_ns = offered_at_ns;
  }
  if (ns_in_a_tick > 0) call.offer_shortcut(take_the_quick_way, this);
}

}  // namespace launchbench::inject
