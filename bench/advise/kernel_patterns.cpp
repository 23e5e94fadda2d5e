#include "advise/kernel_patterns.hpp"

#include <array>

#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

constexpr double least_share = 0.05;
constexpr std::size_t shortest_chain = 3;
constexpr std::size_t most_lines = 3;
// The time of a shorter kernel is mostly that of starting it, which is a graph's business.
constexpr double shortest_in_a_chain_ns = 4000;

// cuBLAS and cuDNN name the types, or start with an "s" for single precision.
constexpr std::array float32_marks{"sgemm", "scudnn", "f32f32_f32f32_f32", "dgrad_engine<float",
                                   "wgrad_alg0_engine<float"};
constexpr std::array faster_marks{"fp16", "bf16", "tf32", "tensorop",
                                  "wmma", "884",  "1688", "16816"};
constexpr std::array conversion_marks{"nchwToNhwc", "nhwcToNchw"};
constexpr std::array elementwise_marks{"elementwise_kernel", "CatArrayBatchedCopy"};

bool has_any(const std::string& name, std::span<const char* const> marks) {
  return std::ranges::any_of(marks, [&](const char* mark) { return contains(name, mark); });
}

std::optional<PatternKind> kind_of(const Operation& operation) {
  if (operation.kind != CallKind::launch) return std::nullopt;
  const std::string name = name_without_parameters(operation.kernel);
  if (has_any(name, conversion_marks)) return PatternKind::layout_conversions;
  if (has_any(name, float32_marks) && !has_any(name, faster_marks))
    return PatternKind::float32_products;
  // CuPy puts the types after the name of a ufunc, and not after that of a reduction.
  const bool is_a_ufunc = name.starts_with("cupy_") && contains(name, "__");
  if (is_a_ufunc || has_any(name, elementwise_marks)) return PatternKind::elementwise_chains;
  return std::nullopt;
}

class Finder {
 public:
  Finder(const Baseline& baseline, const std::vector<Origin>& origins, double logged_steps)
      : baseline_{baseline}, origins_{origins}, logged_steps_{logged_steps} {
    std::vector<std::optional<PatternKind>> kinds;
    for (const Operation& operation : baseline.timeline.operations)
      kinds.push_back(kind_of(operation));
    for (ActionId id = 0; id < baseline.graph.actions.size(); ++id) {
      const Action& action = baseline.graph.actions[id];
      if (action.work_ns <= 0 && !action.blocks) continue;
      const auto kind = kinds[action.call->operation];
      if (kind == PatternKind::elementwise_chains) {
        if (action.work_ns >= shortest_in_a_chain_ns) chain_.push_back(id);
        continue;
      }
      end_chain();
      if (kind) add(*kind, id);
    }
    end_chain();
  }

  [[nodiscard]] std::vector<KernelPattern> patterns(double least_ns) const {
    std::vector<KernelPattern> found;
    for (const auto& [kind, by_site] : by_site_) {
      KernelPattern pattern{kind};
      std::map<timeline::Frame, double> by_line;
      for (const auto& [site, total] : by_site) {
        pattern.launches += total.count;
        pattern.ns += total.ns;
        const timeline::Frame line = line_of(baseline_.timeline.sites[site]);
        if (!line.function.empty()) by_line[line] += total.ns;
      }
      for (const auto& [line, ns] : by_line) pattern.lines.push_back(line);
      std::ranges::stable_sort(pattern.lines, std::greater{},
                               [&](const auto& line) { return by_line.at(line); });
      pattern.lines.resize(std::min(pattern.lines.size(), most_lines));
      if (pattern.ns >= least_ns) found.push_back(std::move(pattern));
    }
    std::ranges::stable_sort(found, std::greater{}, &KernelPattern::ns);
    return found;
  }

 private:
  void add(PatternKind kind, ActionId id) {
    const Action& action = baseline_.graph.actions[id];
    const double share = action.weight / logged_steps_;
    by_site_[kind][origins_[id].site] += {share, share * action.work_ns};
  }

  void end_chain() {
    if (chain_.size() >= shortest_chain) {
      for (const ActionId id : chain_) add(PatternKind::elementwise_chains, id);
    }
    chain_.clear();
  }

  const Baseline& baseline_;
  const std::vector<Origin>& origins_;
  double logged_steps_;
  std::vector<ActionId> chain_;
  std::map<PatternKind, std::map<Id, CallTotal>> by_site_;
};

}  // namespace

std::vector<KernelPattern> kernel_patterns(const Baseline& baseline,
                                           const std::vector<Origin>& origins, double logged_steps,
                                           double step_ns) {
  return Finder{baseline, origins, logged_steps}.patterns(least_share * step_ns);
}

}  // namespace launchbench::advise
