#pragma once

#include <string>

namespace launchbench::inject {

/// Such as "forward (model.py:31)": the calling thread's innermost line of Python that is outside
/// the installed packages. Empty outside Python, and where the interpreter does not tell.
std::string python_line();

}  // namespace launchbench::inject
