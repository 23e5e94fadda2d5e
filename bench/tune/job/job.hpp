// Everything that a worker needs to check and time one configuration.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/values.hpp"
#include "tune/job/types.hpp"

namespace launchbench::tune {

/// The key under which a worker finds the code that runs a Job.
inline constexpr const char* body_key = "tune";

struct Fill {
  enum class Kind : std::uint8_t { poison, constant, random, range, file };

  Kind kind{Kind::random};
  double low{0};
  double high{0};      ///< Not included.
  std::string file{};  ///< Raw values of the buffer's own type.

  bool operator==(const Fill&) const = default;
};

struct Buffer {
  /// `sum` is an output that is compared by its total; `scratch` is not compared.
  enum class Role : std::uint8_t { in, out, inout, sum, scratch };

  std::string label{};  ///< "argument 3", or a variable's symbol.
  Role role{Role::in};
  Scalar scalar{Scalar::f32};
  std::size_t count{0};  ///< Of scalars, so four for each float4.
  Fill fill{};
  std::size_t parameter{0};  ///< Where its address goes: which parameter, and where in it.
  std::size_t offset{0};

  [[nodiscard]] std::size_t bytes() const { return count * size_of(scalar); }
  [[nodiscard]] bool is_output() const { return role != Role::in && role != Role::scratch; }
  /// Whether a launch changes what the next one would start from.
  [[nodiscard]] bool is_in_place() const {
    return role != Role::in && fill.kind != Fill::Kind::poison;
  }
  bool operator==(const Buffer&) const = default;
};

/// Negative for the default.
struct Tolerance {
  double relative{-1};
  double absolute{-1};
};

struct Job {
  enum class Task : std::uint8_t {
    survey,  ///< Run once, and file the output under the first stored one that it matches.
    time,
    stream,  ///< Time launches back to back...
    graph,   ///< ...and the same launches as a graph.
  };

  Task task{Task::time};
  std::string cubin{};
  std::string symbol{};
  Shape grid{};
  Shape block{};
  std::int64_t shared_bytes{0};
  std::vector<std::vector<std::uint8_t>> parameters{};
  std::vector<Buffer> buffers{};
  std::vector<Buffer> variables{};
  bool cold_cache{false};
  double bytes_moved{0};
  double spill_bytes{-1};
  Tolerance tolerance{};
  std::string survey_folder{};
  std::vector<std::string> expected{};  ///< A raw file for each output; none when unknown.
  std::string expected_from{};          ///< Names their source in a message.
};

/// The type in which an output is compared: its own, or for `sum`, that of its total.
Scalar comparable_scalar(const Buffer& buffer);
/// Equal for two jobs whose outputs can be compared.
std::string output_layout(const Job& job);

std::string encode(const Job& job);
Job decode_job(const std::string& payload);

/// What a buffer holds before a launch. The same `seed` gives the same values at any count.
Bytes initial_contents(const Buffer& buffer, std::uint64_t seed);

}  // namespace launchbench::tune
