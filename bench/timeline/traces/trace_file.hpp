// The bytes of a trace, plain or gzipped, within the limits on its size.
#pragma once

#include "os/gzip_file.hpp"
#include "timeline/traces/events.hpp"

namespace launchbench::timeline {

class TraceFile {
 public:
  /// This and read() throw UsageError.
  TraceFile(const fs::path& path, ReadingProgress progress);

  /// Gives how many bytes it read, which are fewer only at the end.
  std::size_t read(std::span<char> into);
  [[nodiscard]] bool is_gzipped() const { return file_.is_gzipped(); }
  [[nodiscard]] bool is_damaged() const { return file_.is_damaged(); }

 private:
  GzipFile file_;
  std::uint64_t stored_bytes_;
  std::uint64_t bytes_read_{0};
  ReadingProgress progress_;
};

}  // namespace launchbench::timeline
