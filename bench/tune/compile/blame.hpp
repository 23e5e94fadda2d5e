// Which of the binaries in one compilation made it fail.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tune/job/configuration.hpp"

namespace launchbench::tune {

/// By index into `keys`, the errors that are plainly that binary's own. Others are left out.
std::map<std::size_t, std::string> blame(const std::string& log,
                                         const std::vector<BinaryKey>& keys);
/// Whether the user's file may be at fault for all of them in a way that the log blurs. After an
/// error, the compiler can lose its place, and complain of the code that we put after the file.
bool may_be_the_files_fault(const std::string& log, const std::vector<BinaryKey>& keys);

}  // namespace launchbench::tune
