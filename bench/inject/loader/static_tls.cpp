#include "inject/loader/static_tls.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "inject/entry_points.hpp"

namespace launchbench::inject {
namespace {

constexpr const char* tunables_variable = "GLIBC_TUNABLES";

char** program_arguments = nullptr;
std::size_t needed_bytes = 0;

// glibc passes main's arguments to a library's constructors.
[[gnu::constructor]] void keep_arguments(int /*count*/, char** arguments) {
  program_arguments = arguments;
}

bool uses_static_tls(const link_map& module) {
  for (const Elf64_Dyn* entry = module.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS) return (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  return false;
}

std::size_t tls_bytes_in(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const auto read_at = [&](auto& value, std::size_t offset) {
    return pread(file, &value, sizeof value, static_cast<off_t>(offset)) == sizeof value;
  };
  std::size_t bytes = 0;
  Elf64_Ehdr header{};
  read_at(header, 0);
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    if (read_at(segment, header.e_phoff + i * sizeof segment) && segment.p_type == PT_TLS)
      bytes = segment.p_memsz + segment.p_align;
  }
  close(file);
  return bytes;
}

// The last setting counts.
std::size_t spare_bytes_in(std::string_view tunables) {
  const std::size_t at = tunables.rfind(spare_tls_setting);
  if (at == std::string_view::npos) return 0;
  return std::strtoul(tunables.data() + at + std::strlen(spare_tls_setting), nullptr, 0);
}

// It returns only if that fails, and then the loader says what is wrong.
void start_again_with(const char* tunables, std::size_t spare_bytes) {
  char* more = nullptr;
  const char* const separator = *tunables != 0 ? ":" : "";
  if (asprintf(&more, "%s%s%s%zu", tunables, separator, spare_tls_setting, spare_bytes) < 0) return;
  setenv(tunables_variable, more, 1);
  // Starting the link itself would rename the process to "exe".
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) > 0)
    execv(path.data(), program_arguments);
}

}  // namespace

void make_room_for_tls_of(const link_map& module) {
  if (*module.l_name == 0 || !uses_static_tls(module)) return;
  needed_bytes += tls_bytes_in(module.l_name);
  const char* const given = std::getenv(tunables_variable);
  const char* const tunables = given != nullptr ? given : "";
  // Half stays free, for the libraries that the program opens later.
  if (needed_bytes + spare_tls_bytes / 2 > spare_bytes_in(tunables))
    start_again_with(tunables, needed_bytes + spare_tls_bytes);
}

}  // namespace launchbench::inject
