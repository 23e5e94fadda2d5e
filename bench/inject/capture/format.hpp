// One launch, lifted out of a program. The injected library writes it, and `tune` reads it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/launch_shape.hpp"

namespace launchbench::capture_format {

inline constexpr int capture_version = 1;
inline constexpr const char* manifest_file = "capture.json";
inline constexpr const char* code_file = "code.cubin";
/// Every stretch of memory in turn, as it was before the launch.
inline constexpr const char* before_file = "before.bin";
/// Only the chunks that the launch changed.
inline constexpr const char* after_file = "after.bin";
inline constexpr std::size_t chunk_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t most_allocations = 4096;

/// Part of the format, so not std::hash. Each step can be undone, so one changed word always shows.
inline std::uint64_t checksum_of(std::string_view bytes) {
  std::uint64_t sum = bytes.size();
  const auto add = [&](std::uint64_t word) {
    sum = std::rotl((sum ^ word) * 0x9E37'79B9'7F4A'7C15U, 29);
  };
  std::uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    add(word);
  }
  for (const char byte : bytes) add(static_cast<unsigned char>(byte));
  return sum;
}

/// An allocation, or a variable of the kernel's module.
struct Memory {
  std::string symbol{};  ///< Of a variable.
  std::uint64_t address{0};
  std::uint64_t bytes{0};
  std::vector<std::uint64_t> before{};  ///< A checksum for each chunk.
  std::vector<std::uint64_t> after{};

  [[nodiscard]] bool holds(std::uint64_t place) const { return place - address < bytes; }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Memory, symbol, address, bytes, before, after)

using RawBytes = std::vector<std::uint8_t>;

struct Capture {
  std::string program{};
  std::string gpu{};
  int capability{0};
  std::string symbol{};
  int registers{0};
  std::uint64_t code_checksum{0};
  LaunchShape shape{};
  bool cooperative{false};
  int carveout_percent{-1};
  std::vector<RawBytes> attributes{};  ///< Each a CUlaunchAttribute that is not said above.
  std::vector<RawBytes> parameters{};
  std::vector<Memory> allocations{};  ///< By address.
  std::vector<Memory> variables{};

  // A file may lack the rest.
  std::set<std::string> left_out{};  ///< The attributes that a replay does without, in words.
  bool has_part_of_a_pool{false};    ///< Mapped memory goes on beyond an allocation's end.
  /// Between two events in the program, or 0. The first is of this launch, whose caches the capture
  /// had disturbed. The second is the median of launches like it.
  double own_ns{0};
  double usual_ns{0};
};

/// Calls `visit` with each member and its key. In the file, the shape is not an object of its own.
template <class AnyCapture, class Visit>
void for_each_member(AnyCapture& capture, const Visit& visit) {
  visit("program", capture.program);
  visit("gpu", capture.gpu);
  visit("capability", capture.capability);
  visit("symbol", capture.symbol);
  visit("registers", capture.registers);
  visit("code_checksum", capture.code_checksum);
  visit("grid", capture.shape.grid);
  visit("block", capture.shape.block);
  visit("cluster", capture.shape.cluster);
  visit("shared_bytes", capture.shape.shared_bytes);
  visit("cooperative", capture.cooperative);
  visit("carveout_percent", capture.carveout_percent);
  visit("attributes", capture.attributes);
  visit("parameters", capture.parameters);
  visit("allocations", capture.allocations);
  visit("variables", capture.variables);
}

template <class AnyCapture, class Visit>
void for_each_optional_member(AnyCapture& capture, const Visit& visit) {
  visit("left_out", capture.left_out);
  visit("has_part_of_a_pool", capture.has_part_of_a_pool);
  visit("own_ns", capture.own_ns);
  visit("usual_ns", capture.usual_ns);
}

inline void to_json(nlohmann::json& json, const Capture& capture) {
  const auto write = [&](const char* key, const auto& member) { json[key] = member; };
  for_each_member(capture, write);
  for_each_optional_member(capture, write);
}

inline void from_json(const nlohmann::json& json, Capture& capture) {
  for_each_member(capture, [&](const char* key, auto& member) { json.at(key).get_to(member); });
  for_each_optional_member(capture, [&](const char* key, auto& member) {
    if (json.contains(key)) json.at(key).get_to(member);
  });
}

inline std::string text_of(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// The contents of the manifest.
inline std::string manifest_of(const Capture& capture) {
  const nlohmann::json launch = capture;
  return text_of({{"capture_version", capture_version},
                  {"checksum", checksum_of(text_of(launch))},
                  {"launch", launch}});
}

/// The injected library gets this as JSON, in the variable below.
struct CaptureOrders {
  std::string out{};
  std::string work{};    ///< A folder within it, for each process's own.
  std::string kernel{};  ///< A POSIX extended regular expression.
  std::uint64_t skip{0};
  std::uint64_t most_bytes{0};
  double longest_wait_s{0};  ///< 0 for the defaults.
  /// Where to look for CUPTI, by the major version of CUDA that it is from.
  std::map<int, std::vector<std::string>> cupti{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaptureOrders, out, work, kernel, skip, most_bytes,
                                   longest_wait_s, cupti)
inline constexpr const char* capture_variable = "LAUNCHBENCH_CAPTURE";

/// How the search for the kernel went in one process. It explains why there is no capture.
struct SearchReport {
  std::vector<std::string> kernels{};  ///< The symbols that it launched, up to a limit.
  std::uint64_t matches{0};
  bool matches_in_a_graph{false};
  bool replays_graphs{false};
  std::string refusal{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SearchReport, kernels, matches, matches_in_a_graph,
                                   replays_graphs, refusal)
inline constexpr const char* search_report_file = "search.json";

}  // namespace launchbench::capture_format
