// From a job's options to its variants, and to what they are checked against.
#pragma once

#include <memory>
#include <vector>

#include "tune/candidates/variant.hpp"

namespace launchbench::tune {

using Variants = std::vector<std::shared_ptr<Variant>>;

/// One for each [[variant]], or one for the job. Throws UsageError.
Variants make_variants(const Options& options, CompileServices& services);

/// Where --reference names a variant, a host function, or a kernel beside an entry or variants,
/// this gives a variant to run as the reference. Otherwise the job's only kernel is compiled with
/// it. Call it before `variants` are started. Throws UsageError.
std::shared_ptr<Variant> make_reference(const Options& options, Variants& variants,
                                        CompileServices& services);

}  // namespace launchbench::tune
