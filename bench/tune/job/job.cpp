#include "tune/job/job.hpp"

#include <algorithm>

#include "core/json.hpp"

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fill, kind, low, high, file, is_default)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Buffer, label, role, scalar, count, fill, parameter, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, relative, absolute)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, cubin, symbol, grid, block, shared_bytes, parameters,
                                   buffers, variables, writable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reference, kind, launch, files, uses_wide_data, description)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, task, launch, reference, tolerance, cold_cache, bytes_moved,
                                   spill_bytes)

bool Launch::has_varied_input() const {
  return std::ranges::any_of(buffers, &Buffer::is_varied);
}

Scalar comparable_scalar(const Buffer& buffer) {
  if (buffer.role != Buffer::Role::sum) return buffer.scalar;
  return is_real(buffer.scalar) ? Scalar::f64 : Scalar::i64;
}

std::string output_layout(const Launch& launch) {
  std::string layout;
  for (const Buffer& buffer : launch.buffers) {
    if (!buffer.is_output()) continue;
    layout.append(to_string(buffer.scalar)).append(" ");
    layout.append(buffer.role == Buffer::Role::sum ? "total" : std::to_string(buffer.count))
        .append(";");
  }
  return layout;
}

std::string encode(const Job& job) {
  return dump(job);
}

Job decode_job(const std::string& payload) {
  return Json::parse(payload).get<Job>();
}

}  // namespace launchbench::tune
