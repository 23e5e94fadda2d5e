#include "output/results.hpp"

#include <fstream>

namespace launchbench {

void save(const FinishedRun& run) {
  write_file(run.folder / "results.json", [&](std::ostream& out) { write_json(run.results, out); });
  write_file(run.folder / "results.csv", [&](std::ostream& out) { write_csv(run.results, out); });
  // This is how scripts/run learns which folders to plot.
  if (const auto log = environment("LAUNCHBENCH_FOLDER_LOG")) {
    std::ofstream{*log, std::ios::app} << run.folder.string() << '\0';
  }
}

}  // namespace launchbench
