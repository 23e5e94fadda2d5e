#pragma once

#include <stdexcept>
#include <string>
#include <vector>

/// The function `name` of `library`, with the type that its header declares.
#define LB_SYMBOL(library, name) (library).symbol<decltype(name)>(#name)

namespace launchbench {

class LibraryError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A library opened at run time, so that the program starts without it. It is never closed.
class SharedLibrary {
 public:
  /// Opens the first candidate that loads. Throws LibraryError.
  explicit SharedLibrary(const std::vector<std::string>& candidates);

  /// Whether this process has already opened a library of this file name.
  static bool is_loaded(const std::string& file_name);

  template <class Function>
  Function* symbol(const char* name) const {
    return reinterpret_cast<Function*>(address(name));
  }

 private:
  [[nodiscard]] void* address(const char* name) const;

  void* handle_{nullptr};
};

}  // namespace launchbench
