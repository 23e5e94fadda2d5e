// The files that one compilation read, and whether it would read the same again.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "os/files.hpp"

namespace launchbench::tune {

struct Dependencies {
  std::set<std::string> files{};    ///< Headers and static libraries, as the compiler listed them.
  std::set<std::string> folders{};  ///< Where it searched for headers.
  /// The names that it may have searched for. A new file of such a name can hide a header, or
  /// change what __has_include says, and no compiler lists the files that it did not find.
  std::set<std::string> names{};
  std::string digest{};  ///< What current_digest gave just after the compilation.
};

/// Gives the compiler's lists their names and digest. `unit` is the file that it was given, written
/// just before. Null if a file has changed since, because the compiler may have read either
/// version.
std::shared_ptr<const Dependencies> completed(Dependencies listed, const fs::path& unit);
/// Changes with the contents of the files, and with the file that a name leads to in any folder.
std::string current_digest(const Dependencies& dependencies);
/// A file's date and size, for one that is too large to read each time. Empty if there is none.
std::string stamp_of(const fs::path& file);

}  // namespace launchbench::tune
