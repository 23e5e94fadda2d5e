#include "program/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/elf_file.hpp"
#include "os/process.hpp"

namespace launchbench::program {
namespace {

using timeline::Frame;
// From an offset in a module to those in the same module that called it.
using Callers = std::multimap<std::uint64_t, std::uint64_t>;

// addr2line needs seconds for a framework's library, and that is not the program's own code.
constexpr std::uintmax_t largest_module_bytes = std::uintmax_t{64} << 20U;

// For each offset, from the innermost function that was inlined there to the one that holds them.
std::vector<Frame> look_up(const std::string& module, const std::set<std::uint64_t>& offsets) {
  const auto tool = find_on_path("addr2line");
  std::error_code error;
  if (!tool || fs::file_size(module, error) > largest_module_bytes) return {};
  Command command{
      {*tool, "--addresses", "--inlines", "--functions", "--demangle", "--exe=" + module}};
  for (const std::uint64_t offset : offsets)
    command.arguments.push_back(fmt::format("{:#x}", offset));
  const Finished finished = run_to_end(command, Seconds{2});
  if (!finished.succeeded) return {};
  // Each address is followed by pairs of lines: a function, and FILE:LINE.
  const auto lines = split(trim(finished.output), '\n');
  std::vector<Frame> frames;
  std::uint64_t offset = 0;
  for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].starts_with("0x")) {
      offset = std::stoull(lines[i], nullptr, 16);
      continue;
    }
    Frame frame{.function = lines[i], .module = module, .offset = offset};
    const std::string& place = lines[++i];
    const std::size_t colon = std::min(place.rfind(':'), place.size() - 1);
    frame.line = static_cast<int>(std::strtol(&place[colon + 1], nullptr, 10));
    if (frame.line > 0) frame.file = place.substr(0, colon);
    frames.push_back(std::move(frame));
  }
  return frames;
}

// For a function that has no symbol, addr2line gives the name of the nearest one before it.
void drop_guessed_names(const std::string& module, std::vector<Frame>& frames) {
  if (std::ranges::all_of(frames, [](const Frame& each) { return each.line > 0; })) return;
  std::vector<ElfSymbol> symbols;
  try {
    const std::string image = read_file(module, largest_module_bytes);
    for (const Elf64_Word table : {SHT_SYMTAB, SHT_DYNSYM})
      std::ranges::copy(ElfFile{image, table}.symbols(), std::back_inserter(symbols));
  } catch (const std::exception&) {
    symbols.clear();
  }
  std::erase_if(frames, [&](const Frame& frame) {
    return frame.line == 0 && std::ranges::none_of(symbols, [&](const ElfSymbol& each) {
             return frame.offset - each.entry.st_value < each.entry.st_size;
           });
  });
}

// "k" for "ns::k<float>(float*)", since debug information may give any part of that.
std::string bare_name(const std::string& function) {
  const std::string name = name_without_parameters(function);
  const std::string plain = name.substr(0, name.find('<'));
  return plain.substr(plain.rfind(':') + 1);
}

bool is_the_programs_own(const Frame& frame, const std::set<std::string>& kernels) {
  const std::string& function = frame.function;
  // nvcc turns <<<>>> into a call of a function of the kernel's name, which calls a stub.
  const bool is_a_stub = kernels.contains(bare_name(function)) ||
                         contains(function, "__device_stub") ||
                         contains(function, "__cudaLaunch") || frame.file.ends_with(".stub.c");
  const bool is_of_the_runtime = function.starts_with("cuda") || contains(function, "cudart") ||
                                 contains(function, " cudaMalloc<") ||
                                 frame.file.ends_with("/cuda_runtime.h") || is_a_stub;
  return function != "??" && !is_of_the_runtime;
}

// A kernel that is `static` has no symbol for its inlined function on the host, so addr2line names
// that after the function around it. Its line is the kernel's, and not the launch's.
void drop_inlined_kernels(const Callers& callers, std::vector<Frame>& frames) {
  std::set<std::uint64_t> calls_of_stubs;
  for (const Frame& frame : frames) {
    if (!contains(frame.function, "__device_stub")) continue;
    const auto [first, end] = callers.equal_range(frame.offset);
    for (auto each = first; each != end; ++each) calls_of_stubs.insert(each->second);
  }
  for (const std::uint64_t offset : calls_of_stubs) {
    const auto [first, end] = std::ranges::equal_range(frames, offset, {}, &Frame::offset);
    if (end - first > 1 && bare_name(first->function) == bare_name(end[-1].function))
      frames.erase(first);
  }
}

std::string plain_name(const std::string& function) {
  const std::string name = name_without_parameters(function);
  const bool is_a_lambda = name == "operator" || contains(name, "operator()") ||
                           name.starts_with("std::_Function_handler");
  return is_a_lambda ? "a lambda" : shorten(name, 60);
}

}  // namespace

std::vector<Frame> name_frames(const std::vector<timeline::StoredTimeline>& timelines) {
  std::set<std::string> symbols;
  std::map<std::string, std::set<std::uint64_t>> offsets;
  std::map<std::string, Callers> callers;
  for (const timeline::StoredTimeline& stored : timelines) {
    for (const Operation& operation : stored.timeline.operations) {
      if (!operation.kernel.empty()) symbols.insert(operation.kernel);
    }
    for (const Frame& frame : stored.timeline.sites | std::views::join) {
      if (!frame.module.empty()) offsets[frame.module].insert(frame.offset);
    }
    for (const timeline::Site& site : stored.timeline.sites) {
      for (std::size_t i = 1; i < site.size(); ++i) {
        if (site[i].module == site[i - 1].module)
          callers[site[i].module].emplace(site[i - 1].offset, site[i].offset);
      }
    }
  }
  std::set<std::string> kernels;
  for (const std::string& symbol : symbols) kernels.insert(bare_name(symbol));
  std::vector<Frame> named;
  for (auto& [module, unnamed] : offsets) {
    std::vector<Frame> frames = look_up(module, unnamed);
    drop_guessed_names(module, frames);
    drop_inlined_kernels(callers[module], frames);
    for (Frame& frame : frames) {
      if (!is_the_programs_own(frame, kernels) || unnamed.erase(frame.offset) == 0) continue;
      frame.function = plain_name(frame.function);
      named.push_back(std::move(frame));
    }
  }
  return named;
}

}  // namespace launchbench::program
