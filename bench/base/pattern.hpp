// A regular expression from the user. Neither it nor the text can make it take exponential time.
#pragma once

#include <memory>
#include <string>

namespace launchbench {

/// POSIX extended, with \d, \w, \s and \b, and without back-references.
class Pattern {
 public:
  /// Throws std::invalid_argument, with words that go on from the expression's name: "is too
  /// large".
  explicit Pattern(const std::string& expression);

  [[nodiscard]] bool is_found_in(const std::string& text) const;

 private:
  struct Automaton;

  std::string expression_;
  std::shared_ptr<const Automaton> automaton_;  ///< Null for plain text.
};

}  // namespace launchbench
