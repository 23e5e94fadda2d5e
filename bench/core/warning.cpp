#include "core/warning.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace launchbench {
namespace {

struct Wording {
  std::string_view name;
  std::string_view advice;
};

constexpr std::array<Wording, warning_count> wordings{{
    {"clock_low",
     "the SM clock was under 75% of its maximum; check the power limit and clocks in nvidia-smi"},
    {"clock_drift",
     "the SM clock moved by over 5% during the case; let the GPU settle or lock its clocks"},
    {"throttled", "the GPU was throttled for power or heat; let it cool or raise its power limit"},
    {"gpu_shared", "another process was using the GPU; stop it or choose another --device"},
    {"two_peaks",
     "the samples have two peaks, so the median hides one; read p25_ns and p75_ns, or profile it"},
    {"not_converged", "sampling ended before the median settled; raise --budget or --repetitions"},
    {"debug_build", "this is a debug build; use the release preset for figures"},
    {"launch_blocking",
     "CUDA_LAUNCH_BLOCKING makes every launch wait, and the gate was off; unset it"},
    {"tool_attached",
     "a profiler or debugger is attached, so CUPTI and the gate were off; run without it for "
     "figures"},
    {"no_cupti",
     "CUPTI is missing or in use, so another timer stood in for kernel; install it, set "
     "CUDA_HOME or stop its other user"},
    {"gate_opened",
     "the call waits for the GPU, fills its queue or uses another stream, so the gate did not hold "
     "it and host delays count; the kernel timer's busy time leaves them out"},
    {"cupti_overhead",
     "CUPTI ran earlier in this process and slows launches; run this benchmark on its own"},
    {"stray_work",
     "GPU work was still running after the stream had finished; join it to the given stream"},
    {"partial", "not every repetition ran; finish the run with --resume"},
    {"weak_check",
     "an output is too uniform, or too near its initial values, to tell right from wrong; give the "
     "inputs more varied fills, or lower --rtol"},
    {"one_data_set",
     "the kernel fails or varies on signed, wider inputs, so it was checked on positive ones "
     "alone; if it is meant only for those, give them =random"},
    {"impossible_rate",
     "neither memory nor L2 can deliver that many bytes in this time, so they were not all moved; "
     "give the true number with --bytes"},
    {"not_warm",
     "restoring or rewriting its buffers displaces L2 between launches, so this is not a warm "
     "time; use a smaller problem for one"},
    {"rough",
     "it was dropped early as clearly slower, so its time is rough and its checks may be partial; "
     "--no-race times it in full"},
    {"work_varies",
     "the calls launched different work, as with a cache or a late compile; make every call do the "
     "same"},
    {"unrecorded_work",
     "part of its work has no CUPTI record, as with a graph's loop or child kernels, so events "
     "timed that part; the figure includes it, and a few microseconds of launch latency"},
}};

}  // namespace

std::string_view to_string(Warning warning) {
  return wordings.at(static_cast<std::size_t>(warning)).name;
}

std::string_view advice(Warning warning) {
  return wordings.at(static_cast<std::size_t>(warning)).advice;
}

std::set<Warning> clock_warnings(double before_mhz, double after_mhz, double nominal_mhz) {
  std::set<Warning> warnings;
  const double fastest = std::max(before_mhz, after_mhz);
  if (std::min(before_mhz, after_mhz) < 0.75 * nominal_mhz) warnings.insert(Warning::clock_low);
  if (std::abs(after_mhz - before_mhz) > 0.05 * fastest) warnings.insert(Warning::clock_drift);
  return warnings;
}

}  // namespace launchbench
