#include "tune/compile/torch_headers.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "os/process.hpp"

namespace launchbench::tune {
namespace {

constexpr std::string_view answer_mark = "folder ";
constexpr Seconds longest_wait{30};

// Importing PyTorch would take seconds. Conda keeps its headers with the environment's own.
constexpr const char* question = R"(
import importlib.util, pathlib, sys, sysconfig
package = pathlib.Path(importlib.util.find_spec("torch").origin).parent
roots = (package / "include", pathlib.Path(sys.prefix, "include"))
root = next(each for each in roots if (each / "torch/extension.h").exists())
for folder in (root, root / "torch/csrc/api/include", sysconfig.get_path("include")):
    print("folder", folder)
)";

std::vector<std::string> torch_headers_in(const std::string& text) {
  std::vector<std::string> headers;
  for (const std::string& line : split(text, '\n')) {
    const std::string_view directive = trim(line);
    const std::size_t open = directive.find_first_of("<\"");
    if (!directive.starts_with('#') || open == directive.npos ||
        trim(directive.substr(1, open - 1)) != "include")
      continue;
    const std::string_view rest = directive.substr(open + 1);
    if (rest.starts_with("torch/") || rest.starts_with("ATen/") || rest.starts_with("c10/"))
      headers.emplace_back(rest.substr(0, rest.find_first_of(">\"")));
  }
  return headers;
}

}  // namespace

std::vector<fs::path> torch_folders_for(const SourceFile& source,
                                        const std::vector<fs::path>& given,
                                        const fs::path& scratch) {
  if (source.is_compiled()) return {};
  const auto is_given = [&](const std::string& header) {
    std::error_code ignored;
    return std::ranges::any_of(
        given, [&](const fs::path& each) { return fs::exists(each / header, ignored); });
  };
  const auto python = find_on_path("python3");
  if (!python || std::ranges::all_of(torch_headers_in(source.contents), is_given)) return {};

  // In the user's folder, a file such as torch.py would stand in for the package.
  const Finished run = run_to_end(
      {.arguments = {fs::absolute(*python), "-c", question}, .folder = scratch}, longest_wait);
  std::vector<fs::path> folders;
  for (const std::string& line : split(run.output, '\n')) {
    if (line.starts_with(answer_mark)) folders.emplace_back(line.substr(answer_mark.size()));
  }
  return folders;
}

}  // namespace launchbench::tune
