#include "cli/output_path.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "cli/commands.hpp"
#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "run/journal.hpp"

namespace launchbench {
namespace {

std::string rank() {
  // MPI's come first: under mpirun in a Slurm job, every process has the same SLURM_PROCID.
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto number = parse_integer(environment(name).value_or(""))) {
      return std::to_string(*number);
    }
  }
  return "0";
}

}  // namespace

fs::path expand_path(const std::string& pattern, int device) {
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' && i + 1 < pattern.size() ? pattern[i + 1] : '\0';
    switch (code) {
      case 'h': path += host_name(); break;
      case 'd': path += std::to_string(device); break;
      case 'r': path += rank(); break;
      case '%': path += '%'; break;
      default: path += pattern[i]; continue;
    }
    ++i;
  }
  return path;
}

fs::path folder_for(const Options& options, const std::string& pattern, int device) {
  const bool shared = options.device == "all" && !contains(pattern, "%d");
  return expand_path(shared ? pattern + "/gpu%d" : pattern, device);
}

std::string default_folder() {
  return fmt::format("results/{:%Y%m%d-%H%M%S}-{}", fmt::gmtime(std::time(nullptr)), getpid());
}

void announce_output_file(const fs::path& path, const fs::path& results_folder) {
  std::error_code ignored;
  if (fs::weakly_canonical(fs::absolute(path), ignored).parent_path() / "" ==
      fs::weakly_canonical(fs::absolute(results_folder), ignored) / "") {
    for (const char* own : {journal_file, "results.json", "results.csv", "crosscheck.csv",
                            "verdict.txt", "best.json", "best.h", "swap.json", "command"}) {
      if (path.filename() == own)
        throw UsageError{path.string() + " is one of the run's own files; choose another name"};
    }
    fs::create_directories(results_folder, ignored);
  }
  require_writable(path);
  if (fs::is_regular_file(path) && fs::file_size(path) > 0) {
    complain(path.string() + " exists, and will be replaced when the run ends");
  }
}

}  // namespace launchbench
