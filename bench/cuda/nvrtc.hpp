#pragma once

#include <string>
#include <vector>

namespace launchbench {

struct NvrtcOutput {
  bool succeeded{false};
  std::string log{};
  std::string ptx{};
  std::string cubin{};
};

/// Compiles with NVRTC's cache off, so that it needs no GPU and times are real.
/// `file_name` appears in messages, and its folder is searched for includes.
/// Throws LibraryError when NVRTC is not installed.
NvrtcOutput compile_with_nvrtc(const std::string& source, const std::string& file_name,
                               std::vector<std::string> options);

}  // namespace launchbench
