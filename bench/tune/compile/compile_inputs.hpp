// All that a compilation reads beside its own text: headers, libraries and the compilers.
#pragma once

#include <map>
#include <string>

#include "tune/compile/compiler.hpp"

namespace launchbench::tune {

/// NVRTC does not list the headers that it read, so this follows every #include line, whatever
/// condition it stands under, to every folder in which a compiler might find it.
class CompileInputs {
 public:
  CompileInputs(const std::string& source, const CompilerSettings& settings);

  [[nodiscard]] const std::string& digest() const { return digest_; }
  /// False where a macro names a header, so that the digest may have missed one.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  /// Whether the files are still as they were read.
  [[nodiscard]] bool is_current() const;

 private:
  void note_compilers(const CompilerSettings& settings);
  void follow_includes(const std::string& text, const fs::path& beside);
  /// Returns whether it exists, and was not noted before.
  bool note(const fs::path& file);

  std::vector<fs::path> own_folders_;     ///< Headers there are read, and their includes followed.
  std::vector<fs::path> system_folders_;  ///< Those there are known by their size and date.
  std::vector<fs::path> unread_;
  std::map<fs::path, std::string> stamps_;
  std::string digest_;
  bool is_complete_{true};
};

}  // namespace launchbench::tune
