#include "advise/independence.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/kernel_name.hpp"

namespace launchbench::advise {
namespace {

using timeline::Access;
using timeline::Detail;

// Part of an allocation, or of the host's memory where that is 0.
struct Use {
  std::uint64_t allocation{0};
  std::uint64_t start{0};
  std::uint64_t end{UINT64_MAX};
  bool writes{true};

  [[nodiscard]] bool meets(const Use& other) const {
    return allocation == other.allocation && start < other.end && other.start < end;
  }
};

Use use_of_a_copy(const Access& access) {
  return {access.allocation, access.address, access.address + access.bytes, access.parameter == 0};
}

// By its signature. Empty for a kernel with a plain name.
std::vector<bool> read_only_parameters(const std::string& symbol) {
  const std::string list =
      name_with_parameters(symbol).substr(name_without_parameters(symbol).size());
  std::vector<bool> read_only;
  int depth = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '(' || list[at] == '<') ++depth;
    if (list[at] == ')' || list[at] == '>') --depth;
    if (depth == 0 || (depth == 1 && list[at] == ','))
      read_only.push_back(std::string_view{list}.substr(0, at).ends_with(" const*"));
  }
  return read_only;
}

class Reach {
 public:
  Reach(const std::vector<const Action*>& work, std::vector<const Detail*> details)
      : work_{work}, details_{std::move(details)} {}

  // A pointer does not say how far its kernel reaches, so that is the whole allocation. The
  // exception is a kernel that goes through an array in the same chunks as the copies do.
  std::vector<std::vector<Use>> uses() {
    std::map<std::pair<Id, int>, std::set<std::uint64_t>> chunks_of_parameter;
    for_each_pointer([&](std::size_t at, const Access& pointer) {
      if (const auto chunk = chunk_for(at, pointer))
        chunks_of_parameter[{work_[at]->operation->family, pointer.parameter}].insert(chunk->start);
    });
    std::vector<std::vector<Use>> all(work_.size());
    std::map<Id, std::vector<bool>> signatures;
    for_each_pointer([&](std::size_t at, const Access& pointer) {
      const Operation& kernel = *work_[at]->operation;
      const bool is_chunked = chunks_of_parameter[{kernel.family, pointer.parameter}].size() > 1;
      Use use =
          (is_chunked ? chunk_for(at, pointer) : std::nullopt).value_or(Use{pointer.allocation});
      if (!signatures.contains(kernel.family))
        signatures[kernel.family] = read_only_parameters(kernel.kernel);
      const std::vector<bool>& read_only = signatures.at(kernel.family);
      const auto index = static_cast<std::size_t>(pointer.parameter);
      use.writes = index >= read_only.size() || !read_only[index];
      all[at].push_back(use);
    });
    for (std::size_t at = 0; at < work_.size(); ++at) {
      if (!is_kernel(at))
        std::ranges::transform(details_[at]->accesses, std::back_inserter(all[at]), use_of_a_copy);
    }
    return all;
  }

 private:
  [[nodiscard]] bool is_kernel(std::size_t at) const {
    return work_[at]->kind() == CallKind::launch;
  }

  template <class Visit>
  void for_each_pointer(const Visit& visit) const {
    for (std::size_t at = 0; at < work_.size(); ++at) {
      if (!is_kernel(at)) continue;
      for (const Access& pointer : details_[at]->accesses) visit(at, pointer);
    }
  }

  [[nodiscard]] std::vector<Use> copied_by(std::size_t at, std::uint64_t allocation) const {
    std::vector<Use> chunks;
    if (at >= work_.size() || work_[at]->engine == Engine::compute) return chunks;
    for (const Access& access : details_[at]->accesses) {
      if (access.allocation == allocation) chunks.push_back(use_of_a_copy(access));
    }
    return chunks;
  }

  // Whether other launches of this kernel in the step have other arguments.
  [[nodiscard]] bool has_changing_arguments(std::size_t at) const {
    for (std::size_t other = 0; other < work_.size(); ++other) {
      if (other != at && work_[other]->operation->family == work_[at]->operation->family)
        return details_[other]->parameters != details_[at]->parameters;
    }
    return false;
  }

  [[nodiscard]] std::optional<Use> chunk_for(std::size_t at, const Access& pointer) const {
    // A kernel may get the array's start and an offset. Then the copy beside it shows its chunk.
    if (has_changing_arguments(at)) {
      for (const std::size_t beside : {at - 1, at + 1}) {
        for (const Use& chunk : copied_by(beside, pointer.allocation)) {
          const bool is_its_own =
              work_[beside]->engine == (beside < at ? Engine::upload : Engine::download);
          if (is_its_own && pointer.address <= chunk.start) return chunk;
        }
      }
    }
    for (std::size_t other = 0; other < work_.size(); ++other) {
      for (const Use& chunk : copied_by(other, pointer.allocation)) {
        if (pointer.address == chunk.start) return chunk;
      }
    }
    return std::nullopt;
  }

  const std::vector<const Action*>& work_;
  std::vector<const Detail*> details_;
};

bool conflict(const std::vector<Use>& some, const std::vector<Use>& others) {
  if (some.empty() || others.empty()) return true;
  return std::ranges::any_of(some, [&](const Use& one) {
    return std::ranges::any_of(
        others, [&](const Use& other) { return (one.writes || other.writes) && one.meets(other); });
  });
}

bool feeds_back(const std::vector<const Action*>& work, const std::vector<std::vector<Use>>& uses) {
  for (std::size_t down = 0; down < work.size(); ++down) {
    if (work[down]->engine != Engine::download || uses[down].size() != 2) continue;
    for (std::size_t up = 0; up < work.size(); ++up) {
      const bool is_upload = work[up]->engine == Engine::upload && uses[up].size() == 2;
      if (is_upload && uses[down].front().meets(uses[up].back())) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<Independence> independence_of(const std::vector<const Action*>& work,
                                            const timeline::Timeline& timeline) {
  std::vector<const Detail*> details;
  for (const Action* action : work) {
    details.push_back(detail_of(timeline, *action));
    if (details.back() == nullptr) return std::nullopt;
  }
  const auto uses = Reach{work, std::move(details)}.uses();
  Independence independence{std::vector<std::vector<std::size_t>>(work.size()),
                            feeds_back(work, uses)};
  // For each, all that it needs through others too. Those need no edge of their own.
  std::vector<std::vector<bool>> reached(work.size(), std::vector<bool>(work.size()));
  for (std::size_t at = 0; at < work.size(); ++at) {
    for (std::size_t earlier = at; earlier-- > 0;) {
      if (reached[at][earlier] || !conflict(uses[at], uses[earlier])) continue;
      independence.needs[at].push_back(earlier);
      reached[at][earlier] = true;
      for (std::size_t before = 0; before < earlier; ++before)
        reached[at][before] = reached[at][before] || reached[earlier][before];
    }
  }
  return independence;
}

}  // namespace launchbench::advise
