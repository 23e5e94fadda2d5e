#pragma once

#include "os/shared_library.hpp"
#include "tune/device/loaded_code.hpp"

namespace launchbench::tune {

/// A copy of an entry's library that nobody has called yet, since a launcher may keep the
/// addresses or the sizes of its first call.
class LoadedEntry : public LoadedCode {
 public:
  explicit LoadedEntry(const Launch& launch);

  void launch(BoundParameters& parameters, cudaStream_t stream) const override;
  /// Only those that --set names can be found.
  [[nodiscard]] std::span<char> variable(const std::string& symbol) const override;

  /// A copy is never unloaded, and keeps what it has allocated. Whether they now weigh on this
  /// worker.
  static bool have_piled_up();

 private:
  const Launch& launch_;
  SharedLibrary library_;
  const char* (*call_)(void** parameters, cudaStream_t stream);
};

}  // namespace launchbench::tune
