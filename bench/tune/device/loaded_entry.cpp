#include "tune/device/loaded_entry.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>

#include "os/files.hpp"

namespace launchbench::tune {
namespace {

constexpr int most_copies = 64;
int copies_loaded = 0;

// The loader knows a library by its file and by its name, so the descriptor stays open for good.
SharedLibrary load_copy_of(const fs::path& library) {
  const int copy = memfd_create("entry", MFD_CLOEXEC);
  if (copy < 0) throw_file_error("cannot copy", library);
  const std::string name = fmt::format("/proc/self/fd/{}", copy);
  const std::string contents = read_file(library, std::size_t{1} << 30U);
  std::ofstream file{name, std::ios::binary};
  if (!(file << contents << std::flush)) throw_file_error("cannot copy", library);
  ++copies_loaded;
  return SharedLibrary{{name}};
}

}  // namespace

LoadedEntry::LoadedEntry(const Launch& launch)
    : launch_{launch},
      library_{load_copy_of(launch.code)},
      call_{library_.symbol<const char*(void**, cudaStream_t)>(launch.symbol.c_str())} {}

void LoadedEntry::launch(BoundParameters& parameters, cudaStream_t stream) const {
  if (const char* error = call_(parameters.pointers(), stream))
    throw CudaError{error, "the entry", SourceLine::current()};
}

std::span<char> LoadedEntry::variable(const std::string& symbol) const {
  const auto found = std::ranges::find(launch_.variables, symbol, &Buffer::label);
  if (found == launch_.variables.end()) return {};
  const auto index = static_cast<std::size_t>(found - launch_.variables.begin());
  void* const address = library_.symbol<void*(std::size_t)>(entry_variable_symbol)(index);
  return {static_cast<char*>(address), address != nullptr ? found->bytes() : 0};
}

bool LoadedEntry::have_piled_up() {
  if (copies_loaded == 0) return false;
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  LB_CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
  return copies_loaded >= most_copies || (copies_loaded > 2 && free_bytes < all_bytes / 2);
}

}  // namespace launchbench::tune
