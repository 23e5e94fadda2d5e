// The trial itself. In each round, every side runs one block of steps, in a random order.
#pragma once

#include <random>

#include "inject/launch_call.hpp"
#include "inject/swap/format.hpp"

namespace launchbench::inject {

/// Everything throws std::runtime_error.
class Rounds {
 public:
  Rounds(std::size_t sides, std::size_t launches_in_a_step, std::uint64_t seed,
         std::int64_t start_ns);

  struct Turn {
    std::size_t side{0};
    bool may_check{false};  ///< It is neither timed nor just before what is.
    bool is_between_rounds{false};
  };
  /// Before each matching launch. `waited_ns` is all that the host has waited for the GPU so far.
  /// A trial that counts waits has no stream, and calls this after each. The host then times it.
  Turn next(std::optional<CUstream> stream, bool wants_a_check, std::int64_t waited_ns);

  /// Only then does `next` heed `wants_a_check`.
  [[nodiscard]] bool is_between_blocks() const { return launches_ == end_; }

  /// After something that the present block's time must not hold.
  void begin_the_block_again() { launches_ = 0; }

  /// More rounds would hardly narrow the answer.
  [[nodiscard]] bool is_settled() const;
  /// `reported` has the earlier ones.
  void add_new_blocks_to(std::vector<swap_format::Block>& reported) const {
    reported.insert(reported.end(), blocks_.begin() + std::ssize(reported), blocks_.end());
  }

 private:
  [[nodiscard]] std::size_t settling_steps(std::size_t side) const;
  void begin_block(bool wants_a_check);
  void begin_timing(std::optional<CUstream> stream, std::int64_t waited_ns);
  std::int64_t ns_on_the_gpu(CUstream stream);
  void end_block(std::optional<CUstream> stream, std::int64_t waited_ns);
  void begin_round();
  void note_round();

  std::size_t launches_in_a_step_;
  std::int64_t start_ns_;
  std::mt19937_64 random_;
  std::vector<std::size_t> order_;
  std::vector<double> step_ns_;           // The latest of each side.
  std::vector<double> shortest_step_ns_;  // Of each side.
  std::vector<double> own_steps_ns_;      // The program's own, in each round so far.
  std::size_t timed_steps_{0};
  CUevent start_{nullptr};
  CUevent stop_{nullptr};

  // The present block. These count its launches.
  std::size_t launches_{0};
  std::optional<std::size_t> check_at_;
  std::size_t timed_from_{0};
  std::size_t end_{0};
  std::int64_t timed_from_ns_{0};
  std::int64_t waited_before_ns_{0};
  std::int64_t cpu_before_ns_{0};

  std::vector<swap_format::Block> blocks_;
  // For each side, over the rounds, of the logarithm of its step against the first side's.
  std::vector<double> sums_;
  std::vector<double> squares_;
};

}  // namespace launchbench::inject
