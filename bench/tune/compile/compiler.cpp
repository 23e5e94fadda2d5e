#include "tune/compile/compiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <iostream>
#include <sstream>

#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "core/values.hpp"
#include "cuda/nvrtc.hpp"
#include "os/errors.hpp"
#include "os/process.hpp"

namespace launchbench::tune {
namespace {

// The compilers see only these names and links to the user's folders, never the user's own text.
constexpr const char* unit_source = "launchbench_unit.cu";
constexpr const char* unit_ptx = "launchbench_unit.ptx";
constexpr const char* unit_cubin = "launchbench_unit.cubin";
constexpr std::size_t max_unit_bytes = std::size_t{1} << 30U;

std::string link_name(std::size_t index) {
  return fmt::format("launchbench_include_{}", index);
}

std::vector<fs::path> searched_folders(const CompilerSettings& settings) {
  std::vector<fs::path> folders{settings.source_folder};
  folders.insert(folders.end(), settings.include_folders.begin(), settings.include_folders.end());
  return folders;
}

Compilation run_once(std::string name, std::vector<std::string> arguments,
                     const CompilerSettings& settings, const fs::path& folder) {
  arguments.insert(arguments.end(), settings.flags.begin(), settings.flags.end());
  const Finished run =
      run_to_end({.arguments = std::move(arguments), .environment = {"TMPDIR=."}, .folder = folder},
                 settings.limit);
  Compilation result{.compiler = std::move(name), .log = run.output, .timed_out = run.timed_out};
  const auto folders = searched_folders(settings);
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const std::string shown = (folders[i] / "").string();
    result.log = replace_all(replace_all(result.log, "./" + link_name(i) + "/", shown),
                             link_name(i) + "/", shown);
  }
  if (run.timed_out) {
    result.log = fmt::format("error: {} did not finish within {:g} s; raise --timeout",
                             result.compiler, settings.limit.count());
  } else if (run.succeeded && fs::exists(folder / unit_cubin)) {
    result.cubin = folder / unit_cubin;
  }
  return result;
}

// Instructions such as wgmma assemble only for the target that is tied to one GPU, as sm_90a is.
Compilation run_compiler(const std::string& name, std::vector<std::string> arguments,
                         const CompilerSettings& settings, const fs::path& folder) {
  Compilation result = run_once(name, arguments, settings, folder);
  const std::string& target = settings.architecture;
  const bool needs_own_target = contains(result.log, fmt::format(".target '{}'", target)) ||
                                contains(result.log, target + "a") ||
                                contains(result.log, "higher than default SM version");
  if (!result.cubin.empty() || !needs_own_target || !has_own_target(target)) return result;
  std::ranges::replace(arguments, "-arch=" + target, "-arch=" + target + "a");
  result = run_once(name, std::move(arguments), settings, folder);
  result.compiler += fmt::format(" for {}a", target);
  return result;
}

std::vector<std::string> nvcc_command(const fs::path& nvcc, const CompilerSettings& settings,
                                      const char* input) {
  return {nvcc, "-cubin", "-arch=" + settings.architecture, "-Xptxas=-v", "-o", unit_cubin, input};
}

}  // namespace

bool has_own_target(const std::string& architecture) {
  return parse_integer(architecture.substr(architecture.find('_') + 1)).value_or(0) >= 90;
}

bool run_nvrtc(const std::vector<std::string>& flags) {
  std::vector<std::string> options = flags;
  for (const fs::path& folder : toolkit_include_folders())
    options.push_back("-I" + folder.string());
  const NvrtcOutput output =
      compile_with_nvrtc(read_file(unit_source, max_unit_bytes), unit_source, options);
  std::cout << output.log;
  if (output.succeeded) write_file(unit_cubin, output.cubin);
  return output.succeeded;
}

void require_plain_flags(const std::vector<std::string>& flags) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("-_=+.,", {&c, 1});
  };
  for (const auto& flag : flags) {
    if (!flag.starts_with('-') || !std::ranges::all_of(flag, plain)) {
      throw UsageError{fmt::format(
          "--flag '{}' must start with - and hold only letters, digits and -_=+.,", shorten(flag))};
    }
  }
}

Compilation compile_source(const std::string& text, const CompilerSettings& settings,
                           const fs::path& folder) {
  fs::create_directory(folder);
  write_file(folder / unit_source, text);
  std::vector<std::string> includes;
  for (const fs::path& searched : searched_folders(settings)) {
    fs::create_directory_symlink(fs::absolute(searched / "."), folder / link_name(includes.size()));
    includes.push_back("-I" + link_name(includes.size()));
  }

  std::vector<std::string> command{own_executable(), nvrtc_command,
                                   "-arch=" + settings.architecture, "--ptxas-options=-v"};
  command.insert(command.end(), includes.begin(), includes.end());
  Compilation result = run_compiler("NVRTC", command, settings, folder);
  if (!result.cubin.empty() || result.timed_out) return result;

  const auto nvcc = find_nvcc();
  if (!nvcc) {
    result.log += "\nerror: nvcc, which also takes host code and standard headers, was not found";
    return result;
  }
  command = nvcc_command(*nvcc, settings, unit_source);
  // As -I, a neighbouring file called "version" or "new" would hide a standard header.
  includes.front() = "-Xcompiler=-iquote" + link_name(0);
  command.insert(command.end(), includes.begin(), includes.end());
  return run_compiler("nvcc", command, settings, folder);
}

Compilation compile_ptx(const std::string& text, const CompilerSettings& settings,
                        const fs::path& folder) {
  const auto nvcc = find_nvcc();
  if (!nvcc) throw UsageError{"assembling PTX needs nvcc; put it on PATH or set CUDA_HOME"};
  fs::create_directory(folder);
  write_file(folder / unit_ptx, text);
  Compilation result =
      run_compiler("ptxas", nvcc_command(*nvcc, settings, unit_ptx), settings, folder);
  result.log = replace_all(result.log, unit_ptx, "the PTX");
  return result;
}

std::string errors_in(const std::string& log) {
  constexpr std::size_t max_lines = 16;
  std::vector<std::string> kept;
  bool in_error = false;
  std::istringstream lines{log};
  for (std::string line; std::getline(lines, line) && kept.size() < max_lines;) {
    if (!line.starts_with(' ')) {
      in_error = (contains(line, "error") || contains(line, "fatal")) &&
                 !contains(line, "warning") && !contains(line, "ptxas info") &&
                 !contains(line, "detected in the compilation");
    }
    if (in_error) kept.push_back(shorten(line, 400));
  }
  return kept.empty() ? shorten(log, 1000) : join(kept, "\n");
}

double spill_bytes_in(const std::string& log, const std::string& symbol) {
  const std::string heading = "Function properties for " + symbol + "\n";
  const auto start = log.find(heading);
  if (start == std::string::npos) return -1;
  // The next line is "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads".
  const auto from = start + heading.size();
  double total = 0;
  for (const auto& part : split(log.substr(from, log.find('\n', from) - from), ',')) {
    if (contains(part, "spill")) total += std::strtod(part.c_str(), nullptr);
  }
  return total;
}

}  // namespace launchbench::tune
