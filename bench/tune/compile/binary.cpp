#include "tune/compile/binary.hpp"

#include <fmt/format.h>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {

Variable variable_in(const Cubin& cubin, const std::string& name, const std::string& file) {
  std::vector<std::string> known;
  for (const auto& [symbol, bytes] : cubin.variable_bytes) {
    const std::string own = name_without_parameters(symbol);
    // A variable with internal linkage may be mangled into a namespace of the compiler's.
    if (own == name || (own.starts_with("_INTERNAL_") && own.ends_with("::" + name))) {
      return {symbol, bytes};
    }
    known.push_back(own);
  }
  throw UsageError{fmt::format("--set: {} has no device variable '{}'; it has: {}", file,
                               shorten(name), known.empty() ? "none" : join(known))};
}

}  // namespace launchbench::tune
