#include "program/symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/process.hpp"

namespace launchbench::program {
namespace {

using timeline::Frame;

// addr2line needs seconds for a framework's library, and that is not the program's own code.
constexpr std::uintmax_t largest_module_bytes = std::uintmax_t{64} << 20U;

// For each offset, from the innermost function that was inlined there to the one that holds them.
std::vector<Frame> look_up(const std::string& module, const std::set<std::uint64_t>& offsets) {
  const auto tool = find_on_path("addr2line");
  std::error_code error;
  if (!tool || fs::file_size(module, error) > largest_module_bytes) return {};
  Command command{{*tool, "--addresses", "--inlines", "--functions", "--demangle", "--basenames",
                   "--exe=" + module}};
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

bool is_the_programs_own(const Frame& frame) {
  const std::string& function = frame.function;
  const bool is_of_the_runtime = function.starts_with("cuda") || contains(function, "cudart") ||
                                 contains(function, " cudaMalloc<") ||
                                 frame.file == "cuda_runtime.h";
  return function != "??" && !is_of_the_runtime;
}

std::string plain_name(const std::string& function) {
  const std::string name = name_without_parameters(function);
  const bool is_a_lambda = name == "operator" || contains(name, "operator()") ||
                           name.starts_with("std::_Function_handler");
  return is_a_lambda ? "a lambda" : shorten(name, 60);
}

}  // namespace

std::vector<Frame> name_frames(const std::vector<timeline::Site>& sites) {
  std::map<std::string, std::set<std::uint64_t>> offsets;
  for (const timeline::Site& site : sites) {
    for (const Frame& frame : site) {
      if (!frame.module.empty()) offsets[frame.module].insert(frame.offset);
    }
  }
  std::vector<Frame> named;
  for (auto& [module, unnamed] : offsets) {
    for (Frame& frame : look_up(module, unnamed)) {
      if (!is_the_programs_own(frame) || unnamed.erase(frame.offset) == 0) continue;
      frame.function = plain_name(frame.function);
      named.push_back(std::move(frame));
    }
  }
  return named;
}

}  // namespace launchbench::program
