// What `tune` prints.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "output/table.hpp"
#include "tune/experiment.hpp"
#include "tune/ranking.hpp"

namespace launchbench {

/// All that is known about one problem size.
struct ProblemVerdict {
  tune::Ranking ranking{};
  std::set<std::string> checked_against{};
  std::int64_t suggested_threads{0};
  std::optional<Summary> suggested{};  ///< That block size, or the swept one nearest to it.
  std::optional<Summary> by_stream{};  ///< The best, launched back to back...
  std::optional<Summary> by_graph{};   ///< ...and replayed as a graph.
};

/// The kernel, its compilers, and any doubt about the input.
void print_kernel(const tune::Experiment& experiment, const std::string& architecture,
                  Console& console);
void print_plan(const tune::Experiment& experiment, Console& console);
void print_ranking(const tune::Experiment& experiment, const std::vector<Summary>& rows,
                   std::size_t problem, const ProblemVerdict& verdict, Console& console);
void print_verdict(const tune::Experiment& experiment, const std::vector<Summary>& rows,
                   const ProblemVerdict& verdict, Console& console);

std::int64_t threads_of(const Summary& row);

}  // namespace launchbench
