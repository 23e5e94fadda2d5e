#include "tune/search/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <thread>

#include "core/statistics.hpp"
#include "core/text.hpp"
#include "output/progress.hpp"
#include "tune/candidates/binder.hpp"
#include "tune/job/encoding.hpp"
#include "tune/job/stored_capture.hpp"
#include "tune/search/case_maker.hpp"

namespace launchbench::tune {
namespace {

// Each replay copies all of the memory to the GPU and back, and compares it on the host.
constexpr double seconds_for_each_byte = 200.0 / (1U << 30U);
constexpr double budget_for_a_state_s = 0.02;

constexpr double trusted_share = 0.25;
// In the program, a launch may also have to fetch its instructions and its page tables.
constexpr double longest_cold_start_ns = 10'000;
constexpr double event_noise_ns = 300;
constexpr double noise_share = 0.01;

/// By events, as the times in the program are.
using ReplayTimes = std::map<CacheState, double>;

// A worker says nothing while it works, so this shows the time.
std::jthread show_progress(std::size_t bytes) {
  return std::jthread{[bytes, start = Clock::now()](const std::stop_token& stop) {
    StatusLine line;
    while (!stop.stop_requested()) {
      line.update([&] {
        return fmt::format("replaying {} MiB to find the outputs, {} so far", bytes >> 20U,
                           rounded_seconds(seconds_since(start)));
      });
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
  }};
}

Case case_for(const Request& request, Timer timer) {
  return case_named("tune/replay", {.timer = timer}, request);
}

BoundCandidate bind_the_programs_own(const SearchSpace& space, const ReplayFindings& found,
                                     DataFiles& files) {
  const Candidate own{.variant = space.programs_own.get(),
                      .configuration = space.programs_own->sweep.any().value_or(Configuration{})};
  return Binder{space, found, files}.bind(own).value_or(BoundCandidate{own});
}

// Empty unless every state has a time.
ReplayTimes time_each_state(Request request, Executor& executor, Plan plan) {
  constexpr std::array states{CacheState::warm, CacheState::written, CacheState::cold};
  plan.settings.budget_s = budget_for_a_state_s;
  request.task = Request::Task::time;
  for (const CacheState state : states) {
    request.cache = state;
    plan.cases.push_back(case_for(request, Timer::event));
  }
  const auto records = collect(executor, plan);
  ReplayTimes times;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Record& record = records[i].front();
    if (record.outcome != Outcome::measured || record.warnings.contains(Warning::gpu_shared))
      return {};
    times[states.at(i)] = median(record.samples_ns);
  }
  return times;
}

// Whether some state of the cache, or a mixture, comes within 25% of the time in the program.
bool can_explain(const ReplayTimes& replays, double in_program_ns) {
  const auto [least_ns, most_ns] = std::ranges::minmax(replays | std::views::values);
  const double allowed_ns = trusted_share * in_program_ns;
  return least_ns - in_program_ns <= allowed_ns + event_noise_ns &&
         in_program_ns - most_ns <= std::max(allowed_ns, longest_cold_start_ns);
}

// The first of the states that come nearest to it, as far as events can tell.
CacheState nearest_state(const ReplayTimes& replays, double in_program_ns) {
  const auto distance_ns = [&](const auto& replay) {
    return std::abs(replay.second - in_program_ns);
  };
  const double least_ns = distance_ns(*std::ranges::min_element(replays, {}, distance_ns));
  const double noise_ns = std::max(event_noise_ns, noise_share * in_program_ns);
  const auto is_as_near = [&](const auto& replay) {
    return distance_ns(replay) <= least_ns + noise_ns;
  };
  return std::ranges::find_if(replays, is_as_near)->first;
}

void compare_with_the_program(const BoundCandidate& own, const capture_format::Capture& stored,
                              Executor& executor, const Plan& settings, ReplayFindings& found) {
  const double own_ns = stored.own_ns;
  const double usual_ns = stored.usual_ns;
  if (own_ns <= 0 && usual_ns <= 0) return;
  const ReplayTimes replays = time_each_state(own.request, executor, settings);
  if (replays.empty()) return;

  // Launches that look alike may differ in their data, or run beside others. The captured one ran
  // alone.
  if (usual_ns > 0 && can_explain(replays, usual_ns)) {
    found.cache_in_program = nearest_state(replays, usual_ns);
    return;
  }
  if (own_ns <= 0 || can_explain(replays, own_ns)) return;
  found.doubt = fmt::format(
      "the launch took {} in the program, and its replay takes {} warm and {} cold. It may depend "
      "on other work, on what the capture left out, or on this GPU",
      format_duration(own_ns), format_duration(replays.at(CacheState::warm)),
      format_duration(replays.at(CacheState::cold)));
  if (!own.configuration.scope().contains("cache"))
    throw std::runtime_error{found.doubt + "; to time it all the same, give --axis cache=warm"};
}

}  // namespace

ReplayFindings replay_capture(const SearchSpace& space, CompileServices& services,
                              Executor& executor, Plan settings) {
  ReplayFindings found;
  if (!space.captured) return found;
  const capture_format::Capture& stored = space.captured->stored();
  const BoundCandidate own = bind_the_programs_own(space, found, services.files);
  if (own.decided)
    throw std::runtime_error{"the captured launch cannot run here: " + own.decided->note};
  settings.repetitions = 1;
  settings.timeout_s += seconds_for_each_byte * static_cast<double>(bytes_in(stored.allocations));
  const auto ask = [&](Request::Task task) {
    Request request = own.request;
    request.task = task;
    request.scratch = services.new_folder();
    Plan plan = settings;
    plan.cases = {case_for(request, Timer::host)};
    const std::jthread progress = show_progress(bytes_in(stored.allocations));
    return collect(executor, plan).front().front();
  };

  Record record = ask(Request::Task::probe);
  if (record.outcome != Outcome::measured) {
    found.remarks.push_back(
        fmt::format("the kernel did not run on disturbed memory ({}), so only what it changed in "
                    "the program counts as output",
                    record.note));
    found.may_miss_outputs = true;
    record = ask(Request::Task::prove);
  }
  if (record.outcome != Outcome::measured) {
    throw std::runtime_error{fmt::format(
        "the captured launch does not replay ({}). If it faulted, it uses memory that "
        "could not be found; {}",
        record.note,
        stored.has_part_of_a_pool
            ? "capture it with a larger --max-bytes, which takes more of the program's pool"
            : "keep that on the device and pass it as a parameter, or use --args")};
  }
  const Replayed& replayed = found.replayed.emplace(decode<Replayed>(record.answer));
  if (!replayed.problem.empty())
    throw std::runtime_error{"the replay does not give the program's output: " + replayed.problem};
  if (!replayed.is_exact)
    found.remarks.emplace_back(
        "the replay gives the program's output within the tolerance, but not bit for bit, as when "
        "atomics reorder");
  const auto& left_out = stored.left_out;
  if (!left_out.empty())
    found.remarks.push_back("the replay goes without " +
                            shorten(join({left_out.begin(), left_out.end()}), 200));
  const BoundCandidate with_outputs = bind_the_programs_own(space, found, services.files);
  compare_with_the_program(with_outputs, stored, executor, settings, found);
  return found;
}

}  // namespace launchbench::tune
