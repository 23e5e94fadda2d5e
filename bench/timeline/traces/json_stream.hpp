// Reads a large JSON file one small value at a time.
#pragma once

#include "timeline/traces/trace_file.hpp"

namespace launchbench::timeline {

/// The members of a value that its reader wants, each as text. A list reads like "[1, [2, 3]]".
struct Members {
  /// Pairs of a member's name and where its text goes.
  using Wanted = std::vector<std::pair<std::string_view, std::string*>>;

  Wanted own{};
  Wanted of_args{};             ///< Of the object in its member "args".
  std::string* whole{nullptr};  ///< For a value that is no object.
};

class JsonStream {
 public:
  explicit JsonStream(TraceFile& file);

  /// The next character that is no space; 0 at the end.
  char peek();
  /// Passes over that character if it is this one.
  bool take(char wanted);

  enum class Outcome : std::uint8_t { read, passed_over, cut_off };
  /// Reads the next value, mending it if need be. Throws UsageError if it is too long or too deep.
  Outcome read(const Members& members);

 private:
  void look_ahead();

  TraceFile& file_;
  std::string window_;
  std::size_t at_{0};
  bool has_the_end_{false};
};

}  // namespace launchbench::timeline
