// What a thread was in at a given moment.
#pragma once

#include <map>
#include <span>

#include "timeline/timeline.hpp"

namespace launchbench::timeline {

/// Goes through a timeline's activities once, so it must be asked in the order of time.
class OpenActivities {
 public:
  explicit OpenActivities(const Timeline& timeline) : rest_{timeline.activities} {}

  /// The outermost comes first.
  const std::vector<const Activity*>& at(ThreadId thread, Time ns);

 private:
  std::span<const Activity> rest_;
  std::map<ThreadId, std::vector<const Activity*>> open_;
};

/// The innermost of them that has this kind, or nullptr.
const Activity* innermost(const std::vector<const Activity*>& open, ActivityKind kind);

/// From a label such as "model.py(12): forward". It has no file if the label is of another form.
Frame frame_in(std::string_view label);

/// Whether the user could act on this frame of a trace, whose paths are often relative.
bool is_the_users(const Frame& frame);

}  // namespace launchbench::timeline
