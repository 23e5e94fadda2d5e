#include "inject/swap/rounds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inject/capture/patient_wait.hpp"
#include "inject/driver.hpp"
#include "inject/gpu_timer.hpp"

namespace launchbench::inject {
namespace {

// Short blocks let a drift of the host or the clock cancel between the sides.
constexpr double block_ns = 8e6;
constexpr double fewest_steps_in_a_block = 2;
// After a switch, the queue and the caches need this long to be as the side would have them.
constexpr double settling_ns = 1.5e6;
constexpr std::size_t most_settling_for_a_timed_step = 2;

// It stops on the interval's width, or far beyond any doubt. So stopping favours no verdict.
constexpr double fewest_rounds = 40;
constexpr double most_rounds = 4000;
constexpr double narrow_enough = 0.002;
constexpr double narrow_beside_the_gain = 0.01;

CUevent new_event() {
  CUevent event = nullptr;
  if (LB_DRIVER(cuEventCreate, &event, CU_EVENT_DEFAULT) != CUDA_SUCCESS)
    throw std::runtime_error{"the driver could not make an event"};
  return event;
}

}  // namespace

Rounds::Rounds(std::size_t sides, std::size_t launches_in_a_step, std::uint64_t seed,
               std::int64_t start_ns)
    : launches_in_a_step_{launches_in_a_step},
      start_ns_{start_ns},
      random_{seed},
      order_(sides),
      step_ns_(sides),
      shortest_step_ns_(sides, block_ns),
      sums_(sides),
      squares_(sides) {
  std::iota(order_.begin(), order_.end(), 0);
}

// All sides get as many steps, so that a rare stall is as likely in each. The number varies, so
// that rounds do not fall into step with a stall that comes regularly.
void Rounds::begin_round() {
  std::ranges::shuffle(order_, random_);
  std::ranges::sort(own_steps_ns_);
  const double usual_ns =
      own_steps_ns_.empty() ? block_ns : own_steps_ns_[(own_steps_ns_.size() - 1) / 2];
  const double stretch = std::uniform_real_distribution{0.5, 1.5}(random_);
  timed_steps_ = static_cast<std::size_t>(
      std::max(fewest_steps_in_a_block, std::ceil(stretch * block_ns / usual_ns)));
}

// A much faster side needs more steps to settle. They are limited, or a short program would end
// after a few rounds.
std::size_t Rounds::settling_steps(std::size_t side) const {
  const double steps = std::ceil(settling_ns / shortest_step_ns_[side]);
  return std::min(static_cast<std::size_t>(steps), most_settling_for_a_timed_step * timed_steps_);
}

void Rounds::begin_block(bool wants_a_check) {
  const std::size_t place = blocks_.size() % order_.size();
  if (place == 0) begin_round();
  // A check gets a step of its own, and any launch of it.
  check_at_ = wants_a_check ? std::optional{random_() % launches_in_a_step_} : std::nullopt;
  timed_from_ = launches_in_a_step_ * (settling_steps(order_[place]) + (wants_a_check ? 1 : 0));
  end_ = timed_from_ + launches_in_a_step_ * timed_steps_;
  launches_ = 0;
}

void Rounds::begin_timing(std::optional<CUstream> stream, std::int64_t waited_ns) {
  if (stream && start_ == nullptr) {
    start_ = new_event();
    stop_ = new_event();
  }
  cpu_before_ns_ = posix_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  if (stream) LB_DRIVER(cuEventRecord, start_, *stream);
  timed_from_ns_ = monotonic_ns();
  waited_before_ns_ = waited_ns;
}

// The GPU's clock shows the program's pace even where the host runs ahead. The host then waits, so
// that the next side inherits no queued work.
std::int64_t Rounds::ns_on_the_gpu(CUstream stream) {
  LB_DRIVER(cuEventRecord, stop_, stream);
  wait_for_the_stream(stream);
  const auto ns = ns_between_events(start_, stop_);
  if (!ns) throw std::runtime_error{"a block of steps could not be timed"};
  return *ns;
}

void Rounds::end_block(std::optional<CUstream> stream, std::int64_t waited_ns) {
  const std::int64_t queued_ns = monotonic_ns();
  const std::int64_t ns = stream ? ns_on_the_gpu(*stream) : queued_ns - timed_from_ns_;
  const std::int64_t waiting_ns = waited_ns - waited_before_ns_ + monotonic_ns() - queued_ns;
  const std::int64_t cpu_ns = posix_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_before_ns_;
  const std::size_t side = order_[blocks_.size() % order_.size()];
  const std::size_t steps = (end_ - timed_from_) / launches_in_a_step_;
  blocks_.push_back({.round = static_cast<int>(blocks_.size() / order_.size()),
                     .side = static_cast<int>(side),
                     .start_ns = static_cast<double>(timed_from_ns_ - start_ns_),
                     .steps = static_cast<double>(steps),
                     .ns = static_cast<double>(std::max<std::int64_t>(ns, 1)),
                     .waiting_ns = static_cast<double>(waiting_ns),
                     .cpu_ns = static_cast<double>(cpu_ns)});
  step_ns_[side] = blocks_.back().ns / blocks_.back().steps;
  shortest_step_ns_[side] = std::min(shortest_step_ns_[side], step_ns_[side]);
  if (blocks_.size() % order_.size() == 0) note_round();
}

void Rounds::note_round() {
  own_steps_ns_.push_back(step_ns_.front());
  for (std::size_t side = 0; side < step_ns_.size(); ++side) {
    const double change = std::log(step_ns_[side] / step_ns_.front());
    sums_[side] += change;
    squares_[side] += change * change;
  }
}

Rounds::Turn Rounds::next(std::optional<CUstream> stream, bool wants_a_check,
                          std::int64_t waited_ns) {
  const bool is_at_an_end = is_between_blocks();
  if (is_at_an_end && end_ > 0) end_block(stream, waited_ns);
  if (is_at_an_end) begin_block(wants_a_check);
  if (launches_ == timed_from_) begin_timing(stream, waited_ns);
  const std::size_t place = blocks_.size() % order_.size();
  return {order_[place], launches_++ == check_at_, is_at_an_end && place == 0};
}

bool Rounds::is_settled() const {
  const double rounds =
      std::floor(static_cast<double>(blocks_.size()) / static_cast<double>(order_.size()));
  if (rounds < fewest_rounds) return false;
  for (std::size_t side = 0; side < sums_.size() && rounds < most_rounds; ++side) {
    const double mean = sums_[side] / rounds;
    const double variance = std::max(0.0, squares_[side] / rounds - mean * mean);
    const double half_width = 2 * std::sqrt(variance / rounds);
    if (half_width > std::max(narrow_enough, narrow_beside_the_gain * std::abs(mean))) return false;
  }
  return true;
}

}  // namespace launchbench::inject
