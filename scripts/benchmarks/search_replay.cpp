// Runs tune's guided search on a table of times instead of a GPU.
//
// Arguments: the number of seeds, and the budget. Standard input: the number of axes, then for each
// configuration the index of its value on each axis and its time, which is -1 if it failed.
// Output: for each seed, a line with the time of each try in turn.
#include <algorithm>
#include <iostream>
#include <map>
#include <string>

#include "tune/search/guided_search.hpp"

namespace {

using launchbench::tune::GuidedSearch;
using launchbench::tune::Position;
using launchbench::tune::Space;

struct Table {
  std::vector<std::size_t> sizes;
  std::map<Position, double> times;
};

Table read_table() {
  std::size_t axes = 0;
  std::cin >> axes;
  Table table{std::vector<std::size_t>(axes, 0), {}};
  Position position(axes);
  while (true) {
    for (auto& index : position) std::cin >> index;
    double time = 0;
    if (!(std::cin >> time)) return table;
    table.times[position] = time;
    for (std::size_t axis = 0; axis < axes; ++axis)
      table.sizes[axis] = std::max<std::size_t>(table.sizes[axis], position[axis] + 1);
  }
}

void replay(const Table& table, std::uint64_t seed, std::size_t budget) {
  const Space space{table.sizes,
                    [&](const Position& position) { return table.times.contains(position); }};
  GuidedSearch search{{space}, seed, budget};
  while (!search.upcoming().empty()) {
    for (const auto& place : search.take()) {
      const double time = table.times.at(place.position);
      search.tell(place, time < 0 ? std::nullopt : std::optional{time});
      std::cout << time << ' ';
    }
  }
  std::cout << '\n';
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): its only caller is scripts/benchmark.
int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Table table = read_table();
  std::cout.precision(17);
  for (std::uint64_t seed = 1; seed <= std::stoull(argv[1]); ++seed)
    replay(table, seed, std::stoull(argv[2]));
}
