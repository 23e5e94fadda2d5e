// Nearly every call is one that its thread has made before. Working out anew what it is takes a
// tenth of a launch's time, most of it in fetching code that the launch has evicted. So a thread
// remembers such calls by their arguments.
#pragma once

#include <algorithm>
#include <span>

#include "inject/calls.hpp"
#include "inject/log/event_log.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::inject {

/// All that the log needs of a call, but for its times.
struct FamiliarCall {
  CallKey key{};
  timeline::Id operation{0};
  timeline::Id stream{0};
  std::uint32_t event{0};
  CallKind kind{CallKind::launch};
};

class FamiliarCalls {
 public:
  [[nodiscard]] const FamiliarCall* find(std::uint64_t fingerprint) const {
    const std::size_t first = first_place_for(fingerprint);
    for (std::size_t place = first; place < first + places_for_each; ++place) {
      if (fingerprints_[place] == fingerprint) return &calls_[place];
    }
    return nullptr;
  }

  void add(std::uint64_t fingerprint, const FamiliarCall& call) {
    if (find(fingerprint) != nullptr) return;
    const std::size_t place = first_place_for(fingerprint) + added_++ % places_for_each;
    const auto own =
        std::span{fingerprints_}.subspan(first_place_for(fingerprint), places_for_each);
    const auto free = std::ranges::find(own, 0);
    std::uint64_t& taken = free != own.end() ? *free : fingerprints_[place];
    taken = fingerprint;
    calls_[static_cast<std::size_t>(&taken - fingerprints_.data())] = call;
  }

 private:
  static constexpr std::size_t places = 2048;
  // Two calls of one step that shared a single place would evict each other in every step.
  static constexpr std::size_t places_for_each = 4;

  static std::size_t first_place_for(std::uint64_t fingerprint) {
    return fingerprint % places / places_for_each * places_for_each;
  }

  alignas(64) std::array<std::uint64_t, places> fingerprints_{};
  std::array<FamiliarCall, places> calls_{};
  std::size_t added_{0};
};

/// A hash of the arguments that decide a familiar call's members, and of `seed`. It is 0 for a call
/// whose meaning depends on more, as that of most copies does on their memory.
[[gnu::always_inline]] inline std::uint64_t fingerprint_of(const EntryPoint& entry,
                                                           const Arguments& words,
                                                           std::uint64_t seed) {
  using timeline::mixed;
  // The upper half of a word that holds a 32-bit argument is arbitrary.
  const auto pair = [](Word high, Word low) { return high << 32U | static_cast<unsigned>(low); };
  const auto hash = [&](auto... values) {
    std::uint64_t all = mixed(seed, std::bit_cast<std::uint64_t>(&entry));
    ((all = mixed(all, values)), ...);
    return all;
  };
  if (entry.form == Form::launch_by_words) {
    return hash(words[0], pair(words[1], words[2]), pair(words[3], words[4]),
                pair(words[5], words[6]), pair(0, words[7]), words[8]);
  }
  if (entry.form == Form::launch_by_config && words[0] != 0) {
    const auto& given = *std::bit_cast<const CUlaunchConfig*>(words[0]);
    std::uint64_t all =
        hash(words[1], pair(given.gridDimX, given.gridDimY), pair(given.gridDimZ, given.blockDimX),
             pair(given.blockDimY, given.blockDimZ), given.sharedMemBytes,
             std::bit_cast<std::uint64_t>(given.hStream));
    for (const auto& each : std::span{given.attrs, given.attrs != nullptr ? given.numAttrs : 0}) {
      const auto& cluster = each.value.clusterDim;
      if (each.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        all = mixed(mixed(all, pair(cluster.x, cluster.y)), cluster.z);
    }
    return all;
  }
  if (entry.form == Form::count_then_stream) return hash(words[2], words[3]);
  if (entry.role == Role::record_event || entry.role == Role::await_event)
    return hash(words[0], words[1]);
  if (entry.role == Role::wait) return hash(entry.form == Form::of_the_context ? 0 : words[0]);
  return 0;
}

}  // namespace launchbench::inject
