#include "output/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

namespace launchbench {

std::string progress_text(std::size_t done, std::size_t total, double seconds_left) {
  constexpr std::size_t width = 30;
  std::string bar(width * done / std::max<std::size_t>(total, 1), '=');
  if (bar.size() < width) bar += '>';
  return fmt::format("[{:<{}}] {}/{}, {} left", bar, width, done, total,
                     rounded_seconds(seconds_left));
}

std::string rounded_seconds(double seconds) {
  const auto whole = std::lround(seconds);
  return whole < 60 ? fmt::format("{} s", whole)
                    : fmt::format("{} min {} s", whole / 60, whole % 60);
}

StatusLine::StatusLine() : on_terminal_{isatty(STDERR_FILENO) != 0} {}

void StatusLine::update(const std::function<std::string()>& text) {
  if (seconds_since(drawn_) < (on_terminal_ ? 0.1 : 10.0)) return;
  drawn_ = Clock::now();
  is_shown_ = on_terminal_;
  std::cerr << (on_terminal_ ? "\r\033[K" + text() : text() + "\n") << std::flush;
}

void StatusLine::clear() {
  if (std::exchange(is_shown_, false)) std::cerr << "\r\033[K" << std::flush;
}

void Progress::step(bool ran) {
  ++done_;
  if (!ran) return;
  ++ran_;
  line_.update([&] {
    const double each_s = seconds_since(start_) / static_cast<double>(ran_);
    return title_ + progress_text(done_, total_, each_s * static_cast<double>(total_ - done_));
  });
}

std::string WithProgress::run(const Plan& plan, const Observer& observer) {
  Progress progress{plan.cases.size() * static_cast<std::size_t>(plan.repetitions), plan.title};
  Observer watching = observer;
  watching.on_step = [&](bool ran) {
    progress.step(ran);
    if (observer.on_step) observer.on_step(ran);
  };
  return inner_.run(plan, watching);
}

}  // namespace launchbench
