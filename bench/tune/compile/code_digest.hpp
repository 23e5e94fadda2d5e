// Tells whether two binaries would do the same on the GPU.
#pragma once

#include <string>

#include "tune/compile/binary.hpp"

namespace launchbench::tune {

/// Of a kernel's instructions, its limits and the file's variables; for an entry, of all kernels
/// and the host code. Equal digests mean the same code. The reverse usually holds too, although the
/// files differ by what else was compiled with them. For a binary of source that has compiled.
std::string digest_of_code(const Binary& binary);

}  // namespace launchbench::tune
