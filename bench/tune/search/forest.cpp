#include "tune/search/forest.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace launchbench::tune {
namespace {
constexpr int tree_count = 24;
}

class Forest::Grower {
 public:
  Grower(const std::vector<Position>& examples, const std::vector<double>& scores, Random& random)
      : examples_{examples}, scores_{scores}, random_{random} {}

  Tree grow() {
    std::vector<std::size_t> all(examples_.size());
    std::iota(all.begin(), all.end(), 0);
    Tree tree(1);
    std::vector<std::pair<std::size_t, Members>> open{{0, all}};
    while (!open.empty()) {
      const auto [node, members] = open.back();
      open.pop_back();
      double total = 0;
      for (const std::size_t member : members) total += scores_[member];
      tree[node].score = total / static_cast<double>(members.size());
      const auto question = best_question(members, total);
      if (!question) continue;

      const auto holds = [&](std::size_t member) { return question->holds_for(examples_[member]); };
      const auto count = static_cast<std::size_t>(
          std::partition(members.begin(), members.end(), holds) - members.begin());
      tree[node].question = *question;
      tree[node].if_so = tree.size();
      open.emplace_back(tree.size(), members.first(count));
      open.emplace_back(tree.size() + 1, members.subspan(count));
      tree.resize(tree.size() + 2);
    }
    return tree;
  }

 private:
  using Members = std::span<std::size_t>;

  // Of one random question for each axis, the one that most reduces the squared error.
  std::optional<Question> best_question(Members members, double total) {
    std::optional<Question> best;
    double best_gain = -1;
    for (std::size_t axis = 0; members.size() > 1 && axis < examples_.front().size(); ++axis) {
      const auto question = random_question(members, axis);
      if (!question) continue;
      double count = 0;
      double sum = 0;
      for (const std::size_t member : members) {
        if (!question->holds_for(examples_[member])) continue;
        ++count;
        sum += scores_[member];
      }
      const double others = static_cast<double>(members.size()) - count;
      const double gain = sum * sum / count + (total - sum) * (total - sum) / others;
      if (gain > best_gain) {
        best = question;
        best_gain = gain;
      }
    }
    return best;
  }

  std::optional<Question> random_question(Members members, std::size_t axis) {
    const auto value_of = [&](std::size_t member) { return examples_[member][axis]; };
    const auto [lowest, highest] = std::ranges::minmax(members, {}, value_of);
    const std::uint32_t range = value_of(highest) - value_of(lowest);
    if (range == 0) return std::nullopt;
    if (draw_below(2, random_) == 0)
      return Question{axis, value_of(members[draw_below(members.size(), random_)]), true};
    return Question{axis,
                    value_of(lowest) + static_cast<std::uint32_t>(draw_below(range, random_))};
  }

  const std::vector<Position>& examples_;
  const std::vector<double>& scores_;
  Random& random_;
};

Forest::Forest(const std::vector<Position>& examples, const std::vector<double>& scores,
               Random& random) {
  Grower grower{examples, scores, random};
  for (int i = 0; i < tree_count; ++i) trees_.push_back(grower.grow());
}

Forest::Prediction Forest::predict(const Position& position) const {
  double sum = 0;
  double squares = 0;
  for (const Tree& tree : trees_) {
    const Node* node = tree.data();
    while (node->if_so != 0)
      node = &tree[node->if_so + (node->question.holds_for(position) ? 0 : 1)];
    sum += node->score;
    squares += node->score * node->score;
  }
  const double mean = sum / tree_count;
  return {mean, std::sqrt(std::max(squares / tree_count - mean * mean, 0.0))};
}

}  // namespace launchbench::tune
