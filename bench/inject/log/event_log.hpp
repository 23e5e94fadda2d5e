// What the program's threads have recorded and the writer has not yet taken.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "inject/log/call_queue.hpp"

namespace launchbench::inject {

/// Hashes of a call's handles and sizes, which are quick to make. Unloading code spoils them.
struct CallKey {
  std::uint64_t exact{0};
  std::uint64_t any_size{0};
};

/// Any thread may use it. It never calls the driver, and all its tables are bounded.
class EventLog {
 public:
  void add(const timeline::Call& call) { calls_.push(call); }
  CallQueue& calls() { return calls_; }
  void add(const timeline::Timing& timing);
  void add(timeline::NodeTimings timings);
  void add(timeline::Detail detail);
  void add(const timeline::HostSample& sample);
  void add(const timeline::Collection& collection);
  /// Each is kept once.
  void add_callers(const std::vector<timeline::Frame>& callers);
  /// Only the first note with a tag is kept.
  void note(const std::string& tag, const std::string& text);

  /// Equal operations get one id. With a key, later calls find it by that.
  timeline::Id id_of(Operation operation, const std::optional<CallKey>& key = std::nullopt);
  std::optional<timeline::Id> find_operation(const CallKey& key);
  timeline::Id id_of(const timeline::Site& site);
  timeline::Id id_of_label(const std::string& label);
  /// It also brings what is known of that GPU up to date.
  timeline::Id id_of(const timeline::Gpu& gpu);
  std::optional<timeline::Id> find_stream(std::uint64_t key);
  timeline::Id add_stream(std::uint64_t key, const timeline::Stream& stream);
  void forget_keys();

  struct Taken {
    timeline::Timeline piece{};
    std::uint64_t lost_calls{0};
  };
  Taken take();

  /// Whether the writer now keeps each call, or only counts them.
  std::atomic<bool> keeps_calls{true};
  /// What timing and close looks have taken of the program's threads.
  std::atomic<std::int64_t> observer_ns{0};

 private:
  struct Family {
    timeline::Id first{0};
    std::size_t sizes{0};
  };

  void note_unlocked(const std::string& tag, const std::string& text);

  CallQueue calls_;

  std::mutex mutex_;  // For the rest.
  timeline::Timeline pending_{.sites = {timeline::Site{}}, .labels = {""}};
  std::unordered_map<std::uint64_t, timeline::Id> by_key_;
  std::unordered_map<std::uint64_t, timeline::Id> by_content_;
  std::unordered_map<std::uint64_t, Family> families_;
  std::unordered_map<std::uint64_t, timeline::Id> streams_;
  std::map<timeline::Site, timeline::Id> sites_{{timeline::Site{}, 0}};
  std::map<std::string, timeline::Id> labels_{{"", 0}};
  std::set<timeline::Frame> callers_;
  std::vector<timeline::Gpu> gpus_;
  std::vector<std::string> noted_;
};

}  // namespace launchbench::inject
