// What a traced call was, in the terms of a timeline.
#pragma once

#include "timeline/traces/events.hpp"

namespace launchbench::timeline {

/// Fills a timeline's operations. It must have its labels.
class OperationTable {
 public:
  OperationTable(const std::map<WorkKind, Id>& work_kinds, Timeline& timeline);

  /// `api` is the label of the call's name, or 0 where the trace lacks the call.
  Id of_work(Id api, Id work_kind);
  Id of_graph(Id api, const std::vector<Id>& nodes);
  /// For a call that gave the GPU no work. Nothing for one that a timeline does not hold.
  std::optional<Id> of_call(Id api);
  Id of_mark(CallKind kind);

  [[nodiscard]] bool launches_a_graph(Id api) const;

 private:
  Id add(Operation operation, Id api);

  Timeline& timeline_;
  std::vector<const WorkKind*> work_kinds_;
  std::map<std::pair<Id, Id>, Id> of_work_;
  std::map<std::vector<Id>, Id> of_graphs_;
  std::map<Id, std::optional<Id>> of_calls_;
  std::map<std::tuple<CallKind, Id, Direction, bool>, Id> families_;
};

}  // namespace launchbench::timeline
