#include "timeline/activities.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

namespace launchbench::timeline {
namespace {

// Python's own limit on recursion is 1,000.
constexpr std::size_t deepest = 2000;

}  // namespace

const std::vector<const Activity*>& OpenActivities::at(ThreadId thread, Time ns) {
  for (; !rest_.empty() && rest_.front().start_ns <= ns; rest_ = rest_.subspan(1)) {
    const Activity& next = rest_.front();
    if (next.end_ns < ns) continue;
    std::vector<const Activity*>& open = open_[next.thread];
    while (!open.empty() && open.back()->end_ns <= next.start_ns) open.pop_back();
    if (open.size() < deepest) open.push_back(&next);
  }
  std::vector<const Activity*>& open = open_[thread];
  std::erase_if(open, [&](const Activity* each) { return each->end_ns < ns; });
  return open;
}

const Activity* innermost(const std::vector<const Activity*>& open, ActivityKind kind) {
  const auto found = std::ranges::find(open | std::views::reverse, kind, &Activity::kind);
  return found == open.rend() ? nullptr : *found;
}

Frame frame_in(std::string_view label) {
  constexpr std::string_view before_the_function = "): ";
  const std::size_t close = label.find(before_the_function);
  const std::size_t open = label.substr(0, close).rfind('(');
  if (close == label.npos || open == label.npos) return {.function = std::string{label}};
  Frame frame{.file = std::string{label.substr(0, open)},
              .function = std::string{label.substr(close + before_the_function.size())}};
  std::from_chars(label.data() + open + 1, label.data() + close, frame.line);
  return frame;
}

bool is_the_users(const Frame& frame) {
  return !frame.file.empty() && !is_installed(frame.file) && !frame.file.starts_with("torch/") &&
         !frame.file.starts_with("triton/");
}

}  // namespace launchbench::timeline
