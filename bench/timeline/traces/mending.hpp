// PyTorch's profiler prints its JSON by hand, and does not always get it right.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace launchbench::timeline {

struct Mended {
  std::string json{};
  std::size_t length{0};  ///< Of the text that it stands for.
};

/// The value at the start of `text`, with null for a bare word such as `inf`, and with the quotes,
/// backslashes and control characters in its strings escaped. Nothing if `text` ends before it
/// does.
std::optional<Mended> mend_value(std::string_view text);

}  // namespace launchbench::timeline
