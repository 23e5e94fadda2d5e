// Matches what the user wrote with what the kernel takes.
#pragma once

#include <vector>

#include "tune/compile/binary.hpp"
#include "tune/job/arguments.hpp"
#include "tune/job/data_files.hpp"

namespace launchbench::tune {

/// Adds a null for each parameter that is supplied, unless those are given too. Throws UsageError.
std::vector<Argument> one_for_each_parameter(std::vector<Argument> arguments, const Kernel& kernel);
/// Fills in the launch's parameters and buffers. Throws UsageError, showing the signature, for a
/// wrong count or type.
void bind_arguments(const std::vector<Argument>& given, const Kernel& kernel, const Scope& scope,
                    DataFiles& files, Launch& launch);
void bind_variables(const std::vector<Assignment>& assignments, const Binary& binary,
                    const Scope& scope, DataFiles& files, Launch& launch);

}  // namespace launchbench::tune
