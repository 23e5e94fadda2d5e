#include "os/shared_library.hpp"

#include <dlfcn.h>

namespace launchbench {

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates) {
  for (const auto& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) return;
  }
  const char* cause = dlerror();
  throw LibraryError{cause != nullptr ? cause : "no library to open"};
}

bool SharedLibrary::is_loaded(const std::string& file_name) {
  return dlopen(file_name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::address(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) throw LibraryError{std::string{"the library lacks "} + name};
  return found;
}

}  // namespace launchbench
