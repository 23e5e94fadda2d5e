#include "timeline/traces/trace_file.hpp"

#include <fmt/format.h>

namespace launchbench::timeline {
namespace {

constexpr std::uint64_t most_gibibytes = 32;
// Real traces grow 5 to 35 times as they are unpacked.
constexpr std::uint64_t most_growth = 200;
constexpr std::uint64_t bytes_before_growth_counts = std::uint64_t{1} << 26U;

void require_within_the_limit(std::uint64_t bytes) {
  if (bytes > most_gibibytes << 30U)
    throw UsageError{
        fmt::format("it is over the limit of {} GiB; trace fewer steps", most_gibibytes)};
}

}  // namespace

TraceFile::TraceFile(const fs::path& path, ReadingProgress progress)
    : file_{path}, stored_bytes_{fs::file_size(path)}, progress_{std::move(progress)} {
  require_within_the_limit(stored_bytes_);
}

std::size_t TraceFile::read(std::span<char> into) {
  const std::size_t bytes = file_.read(into);
  bytes_read_ += bytes;
  require_within_the_limit(bytes_read_);
  const std::uint64_t stored = file_.stored_bytes_read();
  if (bytes_read_ > bytes_before_growth_counts && bytes_read_ > most_growth * stored)
    throw UsageError{fmt::format(
        "it unpacks to over {} times its size, as no trace does; unpack it yourself if it is one",
        most_growth)};
  progress_(static_cast<double>(stored) / static_cast<double>(stored_bytes_ + 1));
  return bytes;
}

}  // namespace launchbench::timeline
