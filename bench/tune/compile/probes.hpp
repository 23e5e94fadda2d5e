// Source that is appended to the user's, so that the compiler records what we need to know of its
// types, and a worker can call an entry. signature.hpp reads the answers out of the cubin, and
// tune/job/request.hpp names what an entry's library exports.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tune/job/arguments.hpp"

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

/// By the index of a parameter, what was given for it in braces.
using BracedArguments = std::map<std::size_t, Argument>;

/// Where a probe stands. A unit may hold many binaries, and each has a line of its own in the
/// compiler's messages.
struct ProbePlace {
  std::string option{};  ///< "kernel", "entry" or "reference".
  std::size_t member{0};

  [[nodiscard]] std::string tag() const { return option + std::to_string(member); }
  [[nodiscard]] std::string line_directive() const;
};

/// What every probe needs first.
std::string probe_prelude();
/// Makes the compiler instantiate `kernel`, and record its symbol and types.
std::string kernel_probe(const ProbePlace& place, const std::string& kernel);
/// Comes after probe_prelude. `variables` are those that --set names.
std::string entry_prelude(const std::vector<std::string>& variables);
/// Exports a caller of `function`, and records its parameters as those of a kernel.
std::string entry_probe(const ProbePlace& place, const std::string& function);
/// The symbol of that caller.
std::string entry_symbol(const ProbePlace& place);
/// Records the element type of a variable.
std::string variable_probe(const std::string& tag, const std::string& variable);
/// Records the members of these kernels' structs. It does not compile for every class.
std::string members_probe(const std::vector<std::string>& tags, const BracedArguments& braced);
/// How the compiler's errors start when a class is beyond that probe.
inline constexpr const char* members_probe_error = "--args(";

}  // namespace launchbench::tune
