#include "inject/log/event_log.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "timeline/call_context.hpp"

namespace launchbench::inject {
namespace {

using timeline::Id;
using timeline::mixed;

constexpr std::size_t most_operations = 50'000;
constexpr std::size_t most_sizes_in_a_family = 512;
constexpr std::size_t most_keys = 4 * most_operations;
constexpr std::size_t most_streams = 4096;
constexpr std::size_t most_sites = 20'000;
// They still come after watching has ended, when no piece is taken.
constexpr std::size_t most_collections_in_a_piece = 1000;

std::uint64_t hash_of(const std::string& text) {
  return std::hash<std::string>{}(text);
}

// A graph that is captured again for another size has as many nodes.
std::uint64_t family_hash(const Operation& operation) {
  const std::uint64_t names = mixed(hash_of(operation.api), hash_of(operation.kernel));
  const std::uint64_t directed = mixed(names, static_cast<std::uint64_t>(operation.direction));
  return mixed(mixed(directed, operation.is_pageable ? 1 : 0), operation.nodes.size());
}

std::uint64_t content_hash(const Operation& operation) {
  std::uint64_t hash = mixed(family_hash(operation), operation.bytes);
  const LaunchShape& shape = operation.shape;
  for (const Shape& extents : {shape.grid, shape.block, shape.cluster}) {
    for (const std::int64_t extent : extents)
      hash = mixed(hash, static_cast<std::uint64_t>(extent));
  }
  for (const auto* nodes : {&operation.nodes, &operation.conditional_nodes}) {
    for (const Id node : *nodes) hash = mixed(hash, node);
  }
  return mixed(hash, static_cast<std::uint64_t>(shape.shared_bytes));
}

}  // namespace

std::optional<Id> EventLog::find_operation(const CallKey& key) {
  const std::scoped_lock lock{mutex_};
  auto known = by_key_.find(key.exact);
  if (known == by_key_.end()) known = by_key_.find(key.any_size);
  return known != by_key_.end() ? std::optional{known->second} : std::nullopt;
}

void EventLog::add(const timeline::Timing& timing) {
  const std::scoped_lock lock{mutex_};
  pending_.timings.push_back(timing);
}

void EventLog::add(timeline::NodeTimings timings) {
  const std::scoped_lock lock{mutex_};
  pending_.node_timings.push_back(std::move(timings));
}

void EventLog::add(timeline::Detail detail) {
  const std::scoped_lock lock{mutex_};
  pending_.details.push_back(std::move(detail));
}

void EventLog::add(const timeline::HostSample& sample) {
  const std::scoped_lock lock{mutex_};
  pending_.samples.push_back(sample);
}

void EventLog::add(const timeline::Collection& collection) {
  const std::scoped_lock lock{mutex_};
  if (pending_.collections.size() < most_collections_in_a_piece)
    pending_.collections.push_back(collection);
}

void EventLog::add_callers(const std::vector<timeline::Frame>& callers) {
  const std::scoped_lock lock{mutex_};
  for (const timeline::Frame& caller : callers) {
    if (callers_.size() < most_sites && callers_.insert(caller).second)
      pending_.callers_of_launches.push_back(caller);
  }
}

void EventLog::note(const std::string& tag, const std::string& text) {
  const std::scoped_lock lock{mutex_};
  note_unlocked(tag, text);
}

void EventLog::note_unlocked(const std::string& tag, const std::string& text) {
  if (std::ranges::count(noted_, tag) > 0) return;
  noted_.push_back(tag);
  pending_.notes.push_back({tag, text});
}

Id EventLog::id_of(Operation operation, const std::optional<CallKey>& key) {
  const std::scoped_lock lock{mutex_};
  const bool is_full = by_content_.size() >= most_operations;
  if (is_full && !families_.contains(family_hash(operation))) {
    note_unlocked("too_many_kernels", "It has too many different kernels, so some have no name.");
    operation = {.kind = operation.kind, .api = operation.api, .direction = operation.direction};
  }
  const auto next = static_cast<Id>(by_content_.size());
  Family& family = families_.try_emplace(family_hash(operation), Family{next}).first->second;
  const bool is_one_too_many = !by_content_.contains(content_hash(operation)) && family.sizes > 0 &&
                               (is_full || family.sizes == most_sizes_in_a_family);
  if (is_one_too_many) {
    // All further sizes share one operation, which has a grid of zeros. A graph keeps its first.
    if (operation.kind == CallKind::graph) return family.first;
    operation.shape.grid = {};
    operation.shape.shared_bytes = 0;
    operation.bytes = std::bit_floor(operation.bytes);
  }
  const auto [entry, is_new] = by_content_.try_emplace(content_hash(operation), next);
  if (is_new) {
    family.sizes += is_one_too_many ? 0 : 1;
    operation.family = family.first;
    pending_.operations.push_back(std::move(operation));
  }
  if (by_key_.size() >= most_keys) by_key_.clear();
  if (key) by_key_[is_one_too_many ? key->any_size : key->exact] = entry->second;
  return entry->second;
}

Id EventLog::id_of(const timeline::Site& site) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = sites_.find(site); known != sites_.end()) return known->second;
  if (sites_.size() == most_sites) return 0;
  pending_.sites.push_back(site);
  return sites_.emplace(site, static_cast<Id>(sites_.size())).first->second;
}

Id EventLog::id_of_label(const std::string& label) {
  const std::scoped_lock lock{mutex_};
  const auto [entry, is_new] = labels_.try_emplace(label, static_cast<Id>(labels_.size()));
  if (is_new) pending_.labels.push_back(label);
  return entry->second;
}

Id EventLog::id_of(const timeline::Gpu& gpu) {
  const std::scoped_lock lock{mutex_};
  // A thread without a context knows of no GPU, and is taken to use the first.
  if (gpu.name.empty() && !gpus_.empty()) return 0;
  const auto known = std::ranges::find_if(gpus_, [&](const timeline::Gpu& each) {
    return each.ordinal == gpu.ordinal || each.name.empty();
  });
  const auto index = static_cast<Id>(known - gpus_.begin());
  if (known != gpus_.end() && *known == gpu) return index;
  (known == gpus_.end() ? gpus_.emplace_back() : *known) = gpu;
  pending_.gpus = gpus_;
  return index;
}

std::optional<Id> EventLog::find_stream(std::uint64_t key) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = streams_.find(key); known != streams_.end()) return known->second;
  if (streams_.size() < most_streams) return std::nullopt;
  note_unlocked("too_many_streams", "It has too many streams, so some are taken for one.");
  return most_streams - 1;
}

Id EventLog::add_stream(std::uint64_t key, const timeline::Stream& stream) {
  const std::scoped_lock lock{mutex_};
  const auto [entry, is_new] = streams_.try_emplace(key, static_cast<Id>(streams_.size()));
  if (is_new) pending_.streams.push_back(stream);
  return entry->second;
}

void EventLog::forget_keys() {
  const std::scoped_lock lock{mutex_};
  by_key_.clear();
}

EventLog::Taken EventLog::take() {
  // The calls first, so that the operations which they name are in this piece or an earlier one.
  std::vector<timeline::Call> calls = calls_.take();
  const std::scoped_lock lock{mutex_};
  pending_.calls = std::move(calls);
  return {std::exchange(pending_, {}), calls_.take_lost()};
}

}  // namespace launchbench::inject
