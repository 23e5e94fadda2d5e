// A timeline as JSON lines. Each line is a piece that adds to those before it, so a file that is
// cut short still holds a timeline. The injected library is built with this.
#pragma once

#include <string>
#include <string_view>

#include "timeline/timeline.hpp"

namespace launchbench::timeline {

inline constexpr int format_version = 1;

/// The first line, with its newline.
std::string header_line(const Process& process);
/// A later one. Its `gpus` replace the earlier ones, and its other lists are added to them.
std::string piece_line(const Timeline& piece);

/// These throw std::exception for a line that is damaged, or is of another version.
Process parse_header(std::string_view line);
void add_piece(std::string_view line, Timeline& timeline);

}  // namespace launchbench::timeline
