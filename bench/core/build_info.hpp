#pragma once

#include <string_view>

namespace launchbench {

struct BuildInfo {
  std::string_view version;
  std::string_view commit;
  std::string_view type;
  std::string_view toolkit_version;
  std::string_view toolkit_folder;
  std::string_view architectures;  ///< As CMAKE_CUDA_ARCHITECTURES, such as "90-real".
  bool debug;
};

const BuildInfo& build_info();

}  // namespace launchbench
