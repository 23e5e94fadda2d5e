#include "inject/log/native_stack.hpp"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>
#include <span>
#include <unordered_map>

namespace launchbench::inject {
namespace {

using timeline::Frame;

// A static runtime takes up to four of them.
constexpr std::size_t most_frames = 10;
constexpr std::size_t most_addresses_kept = 50'000;

bool is_plumbing(std::string_view module) {
  return std::ranges::any_of(
      std::array{"libcuda.so", "libcudart.so", "liblaunchbench_inject", "liblaunchbench_audit"},
      [&](const char* name) { return module.find(name) != std::string_view::npos; });
}

// Their frames are many, and none is a place that the user could change.
bool is_a_system_library(std::string_view module) {
  const std::string_view name = module.substr(module.rfind('/') + 1);
  return std::ranges::any_of(
      std::array{"libcublas", "libcudnn", "libcusparse", "libcusolver", "libcufft", "libcurand",
                 "libnccl", "libc.so", "libstdc++.so"},
      [&](const char* start) { return name.starts_with(start); });
}

const std::string& own_program() {
  std::error_code ignored;
  static const auto* const path =
      new std::string{std::filesystem::read_symlink("/proc/self/exe", ignored)};
  return *path;
}

// dladdr would also search for a symbol, which takes a millisecond in a large library.
Frame look_up(std::uintptr_t address) {
  Frame frame{.offset = address};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* data) {
        Frame& found = *static_cast<Frame*>(data);
        const std::uint64_t offset = found.offset - module->dlpi_addr;
        for (const Elf64_Phdr& segment : std::span{module->dlpi_phdr, module->dlpi_phnum}) {
          if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
          found = {.module = *module->dlpi_name != 0 ? module->dlpi_name : own_program(),
                   .offset = offset};
          return 1;
        }
        return 0;
      },
      &frame);
  return frame;
}

Frame frame_at(std::uintptr_t address) {
  // Never destroyed, since calls may come while the process ends.
  static auto* const known = new std::unordered_map<std::uintptr_t, Frame>;
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  if (known->size() == most_addresses_kept) known->clear();
  const auto [entry, is_new] = known->try_emplace(address);
  if (is_new) entry->second = look_up(address);
  return entry->second;
}

using IsLeftOut = bool (*)(std::string_view module);

timeline::Site innermost_frames(std::size_t count, IsLeftOut is_left_out) {
  struct Walk {
    std::size_t count;
    IsLeftOut is_left_out;
    timeline::Site frames{};
  } walk{count, is_left_out};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        Walk& own = *static_cast<Walk*>(data);
        // One byte back lies in the call itself, and so on its line.
        Frame frame = frame_at(_Unwind_GetIP(context) - 1);
        if (!frame.module.empty() && !own.is_left_out(frame.module))
          own.frames.push_back(std::move(frame));
        return own.frames.size() < own.count ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
  return std::move(walk.frames);
}

}  // namespace

timeline::Site native_site() {
  return innermost_frames(most_frames, [](std::string_view module) {
    return is_plumbing(module) || is_a_system_library(module);
  });
}

std::string calling_library() {
  const timeline::Site site = innermost_frames(1, is_plumbing);
  if (site.empty() || site.front().module == own_program()) return "";
  return std::filesystem::path{site.front().module}.filename();
}

}  // namespace launchbench::inject
