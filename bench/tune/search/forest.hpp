// Extremely randomised trees: a model of a score that needs no scaling and few examples.
#pragma once

#include <vector>

#include "tune/job/space.hpp"

namespace launchbench::tune {

class Forest {
 public:
  struct Prediction {
    double mean{0};
    double spread{0};  ///< The standard deviation among the trees.
  };

  /// There is at least one example, and all have the same length.
  Forest(const std::vector<Position>& examples, const std::vector<double>& scores, Random& random);

  [[nodiscard]] Prediction predict(const Position& position) const;

 private:
  /// An axis may be ordered, or have values that are simply good or bad, so both are tried.
  struct Question {
    std::size_t axis{0};
    std::uint32_t value{0};
    bool asks_equal{false};

    [[nodiscard]] bool holds_for(const Position& position) const {
      return asks_equal ? position[axis] == value : position[axis] <= value;
    }
  };
  struct Node {
    Question question{};
    std::size_t if_so{0};  ///< The index of the next node; 0 in a leaf. Otherwise it is one more.
    double score{0};
  };
  using Tree = std::vector<Node>;
  class Grower;

  std::vector<Tree> trees_;
};

}  // namespace launchbench::tune
