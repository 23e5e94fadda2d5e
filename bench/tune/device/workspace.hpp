// A configuration's buffers on the device, each between two guard zones.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "launchbench/buffer.hpp"
#include "tune/job/job.hpp"

namespace launchbench::tune {

class GuardedBuffer {
 public:
  GuardedBuffer(Buffer description, std::uint64_t seed);

  [[nodiscard]] const Buffer& description() const { return description_; }
  [[nodiscard]] void* address() const;
  /// Puts back the initial contents, and the guards.
  void restore(cudaStream_t stream) const;
  /// Copies the initial contents to other device memory.
  void copy_initial_to(void* target, cudaStream_t stream) const;
  [[nodiscard]] Bytes contents() const;
  [[nodiscard]] Bytes initial() const;
  /// Whether the contents equal `other` bit for bit. Far quicker than fetching them.
  [[nodiscard]] bool holds(const DeviceBuffer<char>& other) const;
  /// Names a write to a guard zone, or to a buffer that is only an input.
  [[nodiscard]] std::optional<std::string> stray_write() const;

 private:
  [[nodiscard]] std::optional<std::size_t> first_difference(std::size_t from, const char* other,
                                                            std::size_t bytes) const;
  [[nodiscard]] Bytes download(const DeviceBuffer<char>& from) const;

  Buffer description_;
  DeviceBuffer<char> pristine_;
  DeviceBuffer<char> live_;
  DeviceBuffer<unsigned long long> difference_{1};
};

/// What a worker keeps from one configuration to the next, since making it is most of the cost.
class Workspace {
 public:
  /// Makes its buffers match `wanted`.
  Workspace& with(const std::vector<Buffer>& wanted);

  [[nodiscard]] const std::vector<std::unique_ptr<GuardedBuffer>>& buffers() const {
    return buffers_;
  }
  /// The contents of a stored output.
  const Bytes& file(const std::string& path);
  const DeviceBuffer<char>& file_on_device(const std::string& path);

 private:
  std::vector<std::unique_ptr<GuardedBuffer>> buffers_;
  std::map<std::string, Bytes> files_;
  std::map<std::string, DeviceBuffer<char>> device_files_;
};

}  // namespace launchbench::tune
