#include "tune/job/stored_capture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

using capture_format::chunk_bytes;
using capture_format::Memory;

constexpr std::size_t most_manifest_bytes = std::size_t{64} << 20U;
constexpr std::size_t most_code_bytes = std::size_t{1} << 30U;
constexpr std::uint64_t highest_address = std::uint64_t{1} << 48U;
constexpr int deepest = 8;

[[noreturn]] void refuse_damaged(const fs::path& file) {
  throw UsageError{file.string() + " is cut short or damaged; capture the launch again"};
}

bool makes_sense(const Memory& memory) {
  const std::size_t chunks = (memory.bytes + chunk_bytes - 1) / chunk_bytes;
  return memory.bytes > 0 && memory.bytes < highest_address && memory.address > 0 &&
         memory.address < highest_address && memory.before.size() == chunks &&
         memory.after.size() == chunks;
}

bool makes_sense(const capture_format::Capture& capture) {
  const auto is_whole = [](const Memory& memory) { return makes_sense(memory); };
  const auto overlaps = [](const Memory& one, const Memory& next) {
    return one.address + one.bytes > next.address;
  };
  const auto is_within = [](const auto& shape, std::int64_t least, std::int64_t most) {
    return std::ranges::min(shape) >= least && std::ranges::max(shape) <= most;
  };
  const auto& grid = capture.shape.grid;
  return std::ranges::all_of(capture.allocations, is_whole) &&
         std::ranges::all_of(capture.variables, is_whole) &&
         std::ranges::adjacent_find(capture.allocations, overlaps) == capture.allocations.end() &&
         is_within(grid, 1, INT32_MAX) && grid[1] * grid[2] <= UINT32_MAX &&
         is_within(capture.shape.block, 1, 1024) && is_within(capture.shape.cluster, 0, 1024);
}

struct Chunk {
  std::size_t offset{0};  ///< In the file from before the launch.
  std::size_t bytes{0};
  std::uint64_t before{0};
  std::uint64_t after{0};
};

std::vector<Chunk> chunks_of(const capture_format::Capture& capture) {
  std::vector<Chunk> chunks;
  std::size_t offset = 0;
  for (const auto* memories : {&capture.allocations, &capture.variables}) {
    for (const Memory& memory : *memories) {
      for (std::size_t i = 0; i < memory.before.size(); ++i) {
        const std::size_t bytes =
            std::min<std::size_t>(chunk_bytes, memory.bytes - i * chunk_bytes);
        chunks.push_back({offset, bytes, memory.before[i], memory.after[i]});
        offset += bytes;
      }
    }
  }
  return chunks;
}

}  // namespace

capture_format::Capture read_manifest(const fs::path& folder) {
  const fs::path path = folder / capture_format::manifest_file;
  if (!fs::exists(path))
    throw UsageError{fmt::format("{} is no capture: it has no {}", folder.string(),
                                 capture_format::manifest_file)};
  const auto refuse_depth = [&](int depth, Json::parse_event_t /*event*/, const auto& /*value*/) {
    if (depth > deepest) refuse_damaged(path);
    return true;
  };
  try {
    const auto json = nlohmann::json::parse(read_file(path, most_manifest_bytes), refuse_depth);
    if (!json.contains("capture_version"))
      throw UsageError{path.string() + " was not written by launchbench capture"};
    if (json.at("capture_version") != capture_format::capture_version) {
      throw UsageError{fmt::format("{} has format version {}, and this program reads {}",
                                   path.string(),
                                   shorten(capture_format::text_of(json.at("capture_version")), 20),
                                   capture_format::capture_version)};
    }
    if (json.at("checksum") !=
        capture_format::checksum_of(capture_format::text_of(json.at("launch"))))
      refuse_damaged(path);
    auto capture = json.at("launch").get<capture_format::Capture>();
    if (!makes_sense(capture)) refuse_damaged(path);
    return capture;
  } catch (const nlohmann::json::exception&) {
    refuse_damaged(path);
  }
}

void verify_contents(const fs::path& folder, const capture_format::Capture& capture) {
  const fs::path code = folder / capture_format::code_file;
  if (capture_format::checksum_of(read_file(code, most_code_bytes)) != capture.code_checksum)
    refuse_damaged(code);
  const auto verify = [&](const char* name, std::size_t offset, std::size_t bytes,
                          std::uint64_t sum) {
    if (capture_format::checksum_of(read_part(folder / name, offset, bytes)) != sum)
      refuse_damaged(folder / name);
  };
  std::size_t changed = 0;
  for (const Chunk& chunk : chunks_of(capture)) {
    verify(capture_format::before_file, chunk.offset, chunk.bytes, chunk.before);
    if (chunk.after == chunk.before) continue;
    verify(capture_format::after_file, changed, chunk.bytes, chunk.after);
    changed += chunk.bytes;
  }
}

std::size_t bytes_in(const std::vector<Memory>& memories) {
  std::size_t bytes = 0;
  for (const Memory& memory : memories) bytes += memory.bytes;
  return bytes;
}

Bytes memory_before(const fs::path& folder, const capture_format::Capture& capture) {
  return read_part(folder / capture_format::before_file, 0, bytes_in(capture.allocations));
}

Bytes memory_after(const fs::path& folder, const capture_format::Capture& capture) {
  Bytes memory = memory_before(folder, capture);
  std::size_t changed = 0;
  for (const Chunk& chunk : chunks_of(capture)) {
    if (chunk.after == chunk.before || chunk.offset >= memory.size()) continue;
    memory.replace(chunk.offset, chunk.bytes,
                   read_part(folder / capture_format::after_file, changed, chunk.bytes));
    changed += chunk.bytes;
  }
  return memory;
}

}  // namespace launchbench::tune
