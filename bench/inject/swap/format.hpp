// What `tune` leaves for `try`, what `try` asks of the injected library, and what that reports.
#pragma once

#include "core/json.hpp"
#include "inject/capture/format.hpp"
#include "kernels/scalar.hpp"

namespace launchbench::swap_format {

inline constexpr int swap_version = 1;
inline constexpr const char* swap_file = "swap.json";

/// What a launch's parameter must have in common with the captured one.
struct Parameter {
  capture_format::RawBytes bytes{};
  /// Its numbers may be sizes. Otherwise they are data, as a scale is, and may differ.
  bool is_fixed{false};
  std::vector<std::size_t> pointer_offsets{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, bytes, is_fixed, pointer_offsets)

/// It lies `distance` bytes after where the pointer at `offset` in a parameter points.
struct Output {
  std::string label{};
  std::size_t parameter{0};
  std::size_t offset{0};
  std::uint64_t distance{0};
  std::uint64_t count{0};
  kernels::Scalar scalar{kernels::Scalar::u8};
  double relative_tolerance{0};
  double absolute_tolerance{0};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Output, label, parameter, offset, distance, count, scalar,
                                   relative_tolerance, absolute_tolerance)

struct SharedVariable {
  std::string programs_symbol{};
  std::string own_symbol{};
  bool is_writable{false};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SharedVariable, programs_symbol, own_symbol, is_writable)

struct Replacement {
  std::string label{};
  std::string edit{};       ///< That makes it permanent.
  double ns{0};             ///< As `tune` timed it.
  std::string code_file{};  ///< Empty for the program's own code, in another shape.
  std::uint64_t code_checksum{0};
  std::string symbol{};
  LaunchShape shape{};  ///< As the driver takes it.
  bool cooperative{false};
  std::vector<SharedVariable> variables{};

  /// Other code has its own, which must be kept up to date before each launch.
  [[nodiscard]] bool has_copies_of_variables() const {
    return !code_file.empty() && !variables.empty();
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replacement, label, edit, ns, code_file, code_checksum, symbol,
                                   shape, cooperative, variables)

/// A captured launch, and what may take its place.
struct Swap {
  int format_version{swap_version};
  std::string symbol{};
  int capability{0};
  std::uint64_t code_checksum{0};  ///< Of that kernel's instructions alone.
  LaunchShape shape{};
  double ns{0};  ///< As `tune` timed it; 0 if it did not.
  std::vector<Parameter> parameters{};
  std::vector<Output> outputs{};
  std::vector<Replacement> replacements{};  ///< The best first.
  std::string refusal{};                    ///< Why there are none.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Swap, format_version, symbol, capability, code_checksum, shape,
                                   ns, parameters, outputs, replacements, refusal)

/// One side of a trial: for each swap, the index of its replacement, or this.
inline constexpr int as_it_is = -1;
using Side = std::vector<int>;

/// The injected library gets the path of a file with this, in the variable below.
struct SwapOrders {
  std::string work{};  ///< A folder for each process's own.
  std::vector<Swap> swaps{};
  std::vector<Side> sides{};  ///< The program as it is, and then with all the winners.
  bool keeps{false};          ///< The second side always runs, and nothing is measured.
  std::uint64_t seed{0};
  std::map<int, std::vector<std::string>> cupti{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SwapOrders, work, swaps, sides, keeps, seed, cupti)
inline constexpr const char* swap_variable = "LAUNCHBENCH_SWAP";

/// The same for `advise --try-waits`, but as JSON in the variable itself.
/// The run that was watched has shown which of the program's waits belong to its loop.
struct WaitOrders {
  std::string work{};
  std::uint64_t seed{0};
  std::int64_t delay_ns{0};  ///< Waits are counted from this long after the process's start.
  std::uint64_t first_wait{0};
  std::uint64_t end_wait{0};
  std::size_t waits_in_a_step{1};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WaitOrders, work, seed, delay_ns, first_wait, end_wait,
                                   waits_in_a_step)
inline constexpr const char* waits_variable = "LAUNCHBENCH_WAITS";
/// The sides of that trial, after the program as it is.
inline constexpr std::array wait_modes{"spin", "yield", "block"};

/// Whole steps in a row on one side.
struct Block {
  int round{0};
  int side{0};
  double start_ns{0};  ///< Since CUDA started.
  double steps{0};
  double ns{0};
  double waiting_ns{0};  ///< By the host, for the GPU.
  double cpu_ns{0};      ///< Of the whole process.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, round, side, start_ns, steps, ns, waiting_ns, cpu_ns)

/// Of the launches of one swap's kernel.
struct Counts {
  std::uint64_t matched{0};
  std::uint64_t swapped{0};
  std::uint64_t checked{0};
  std::uint64_t in_graphs{0};  ///< Swapped for good, and so in none of the counts above.
  std::map<std::string, std::uint64_t> passed{};  ///< By why they did not match.
  double in_a_step{0};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, matched, swapped, checked, in_graphs, passed, in_a_step)

struct SwapReport {
  std::vector<Counts> counts{};
  std::vector<Block> blocks{};
  bool has_steps{false};      ///< Otherwise no pattern repeats, and each launch counts as a step.
  double calls_in_a_step{0};  ///< To the driver, of any kind that is watched.
  bool replays_graphs{false};
  std::string mismatch{};
  std::string failure{};  ///< Any other cause for which swapping stopped.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SwapReport, counts, blocks, has_steps, calls_in_a_step,
                                   replays_graphs, mismatch, failure)
inline constexpr const char* report_file = "report.json";
/// In the orders' `work`, once any process has found a mismatch.
inline constexpr const char* stop_file = "stop";

}  // namespace launchbench::swap_format
