#include "tune/job/job.hpp"

#include <cmath>

#include "core/json.hpp"
#include "launchbench/random.hpp"
#include "os/files.hpp"

namespace launchbench::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Fill, kind, low, high, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Buffer, label, role, scalar, count, fill, parameter, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tolerance, relative, absolute)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, task, cubin, symbol, grid, block, shared_bytes, parameters,
                                   buffers, variables, cold_cache, bytes_moved, spill_bytes,
                                   tolerance, survey_folder, expected, expected_from)

Scalar comparable_scalar(const Buffer& buffer) {
  if (buffer.role != Buffer::Role::sum) return buffer.scalar;
  return is_real(buffer.scalar) ? Scalar::f64 : Scalar::i64;
}

std::string output_layout(const Job& job) {
  std::string layout;
  for (const Buffer& buffer : job.buffers) {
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

Bytes initial_contents(const Buffer& buffer, std::uint64_t seed) {
  const Fill& fill = buffer.fill;
  if (fill.kind == Fill::Kind::file) return read_file(fill.file, buffer.bytes());
  Bytes contents(buffer.bytes(), '\xFF');
  if (fill.kind == Fill::Kind::poison) return contents;
  const double span = fill.high - fill.low;
  for (std::size_t i = 0; i < buffer.count; ++i) {
    double offset = 0;
    if (fill.kind == Fill::Kind::range) {
      offset = static_cast<double>(i % static_cast<std::size_t>(std::ceil(span)));
    } else if (fill.kind == Fill::Kind::random) {
      // Strictly inside (0, 1), so that the default values suit a logarithm or a division.
      const auto bits = static_cast<double>(random_value<std::uint64_t>(seed, i) >> 12U);
      offset = span * ((bits + 0.5) * 0x1p-52);
      if (!is_real(buffer.scalar)) offset = std::min(std::floor(offset), span - 1);
    }
    store(buffer.scalar, contents, i, fill.low + offset);
  }
  return contents;
}

}  // namespace launchbench::tune
