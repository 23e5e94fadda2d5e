// Source that is appended to the user's, so that the compiler records what we need to know of its
// types. signature.hpp reads the answers out of the cubin.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace launchbench::tune {

/// What kernel_probe records of each parameter, beside its type.
enum ParameterFlag : std::uint8_t { is_enum = 1, is_pointer = 2, points_to_const = 4 };

/// What members_probe records of each member, after their number. All are 64-bit integers.
struct ProbedMember {
  // NOLINTNEXTLINE(performance-enum-size): the probe writes 64 bits.
  enum Kind : std::int64_t {
    other,
    boolean,
    signed_integer,
    unsigned_integer,
    real,
    half,
    bfloat16
  };

  std::int64_t offset;
  std::int64_t flags;  ///< Of ParameterFlag.
  Kind kind;           ///< This and the size are of the pointee, for a pointer.
  std::int64_t bytes;
};

/// By the index of a parameter, how many values were given for it in braces.
using BracedCounts = std::map<std::size_t, std::size_t>;

/// What every probe needs first.
std::string probe_prelude();
/// Makes the compiler instantiate `kernel`, and record its symbol and types under `tag`.
std::string kernel_probe(const std::string& tag, const std::string& kernel);
/// Records the element type of a variable.
std::string variable_probe(const std::string& tag, const std::string& variable);
/// Records the members of the "kernel" probe's structs. It does not compile for every class.
std::string members_probe(const BracedCounts& braced);
/// What the compiler calls that probe in its errors.
inline constexpr const char* members_probe_file = "--args";

}  // namespace launchbench::tune
