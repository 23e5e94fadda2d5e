#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace launchbench {

std::string_view trim(std::string_view text);
/// Splits at every `separator`, and trims each part. Empty text has one empty part.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::string replace_all(std::string text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool is_identifier(std::string_view text);
/// The runs of letters, digits, underscores and dots.
std::vector<std::string> words_in(std::string text);

/// One word to a POSIX shell.
std::string quoted_for_shell(const std::string& argument);
/// Control characters become spaces, so that a user's text cannot steer the terminal.
std::string printable(std::string_view text);
/// The width of UTF-8 text, taking each code point as one column.
std::size_t columns(std::string_view text);
/// Printable and at most `width` columns, with an ellipsis where it was cut.
std::string shorten(std::string_view text, std::size_t width = 80);
/// Printable lines of at most `width` columns, broken at spaces where there are any.
std::vector<std::string> wrap(std::string_view text, std::size_t width);

/// Three or four significant digits in a fitting unit, such as "1.86 µs".
std::string format_duration(double nanoseconds);
/// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace launchbench
