// A problem's verdict in words, for the console and the report alike.
#pragma once

#include "output/table.hpp"
#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

struct Sentence {
  std::string text{};
  Style style{Style::plain};
};

/// The winner comes first.
std::vector<Sentence> sentences_for(const Standings& standings, const ProblemVerdict& verdict);
/// Runs the winner alone under Nsight Compute. There must be a winner.
std::string ncu_command(const Standings& standings, const ProblemVerdict& verdict);

}  // namespace launchbench::tune
