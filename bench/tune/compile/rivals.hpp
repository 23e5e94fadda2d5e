// From a job's options to its rivals, and to what they are checked against.
#pragma once

#include <memory>
#include <vector>

#include "tune/compile/rival.hpp"

namespace launchbench::tune {

using Rivals = std::vector<std::shared_ptr<Rival>>;

/// One for each [[variant]], or one for the job. Throws UsageError.
Rivals make_rivals(const Options& options, CompileServices& services);

/// Where --reference names a variant, a host function, or a kernel beside an entry or variants,
/// this gives a rival to run as the reference. Otherwise the job's only kernel is compiled with it.
/// Call it before `rivals` are started. Throws UsageError.
std::shared_ptr<Rival> make_reference(const Options& options, Rivals& rivals,
                                      CompileServices& services);

}  // namespace launchbench::tune
