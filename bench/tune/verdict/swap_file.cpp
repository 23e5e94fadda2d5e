// What `launchbench try` needs, to put a winner into the program that the capture came from.
#include <fmt/format.h>

#include "core/json.hpp"
#include "core/text.hpp"
#include "inject/swap/format.hpp"
#include "os/elf_file.hpp"
#include "tune/candidates/captured_launch.hpp"
#include "tune/compile/source_file.hpp"
#include "tune/verdict/verdict_files.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t most_replacements = 4;
// PyTorch's functors are as small, and hold data among their padding.
constexpr std::size_t largest_free_struct_bytes = 16;

struct Pointer {
  std::size_t parameter{0};
  std::size_t offset{0};
};

// By where each points. Of two that are equal, the first.
std::map<std::uint64_t, Pointer> pointers_in(const CapturedLaunch& captured,
                                             std::vector<swap_format::Parameter>& parameters) {
  std::map<std::uint64_t, Pointer> pointers;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const capture_format::RawBytes& bytes = parameters[i].bytes;
    for (std::size_t offset = 0; offset < bytes.size(); offset += sizeof(std::uint64_t)) {
      if (!captured.is_in_memory(address_in(bytes, offset))) continue;
      parameters[i].pointer_offsets.push_back(offset);
      pointers.try_emplace(address_in(bytes, offset), Pointer{i, offset});
    }
  }
  return pointers;
}

bool may_hold_a_size(const Parameter& parameter) {
  if (parameter.pointer || parameter.spelling.empty()) return true;
  if (parameter.type) return !is_real(parameter.type->scalar);
  return parameter.bytes > largest_free_struct_bytes || !contains(parameter.spelling, "at::native");
}

// Gives why they cannot be found in another launch, or nothing.
std::string add_outputs(const CapturedLaunch& captured, const Request& request,
                        swap_format::Swap& swap) {
  const std::map<std::uint64_t, Pointer> pointers = pointers_in(captured, swap.parameters);
  for (const Buffer& buffer : request.launch.outputs()) {
    const auto after = pointers.upper_bound(buffer.address);
    const auto holds_both = [&](const capture_format::Memory& memory) {
      return memory.holds(buffer.address) && memory.holds(std::prev(after)->first);
    };
    if (after == pointers.begin() ||
        std::ranges::none_of(captured.stored().allocations, holds_both))
      return "it reaches an output through a table of pointers, so that cannot be checked there";
    const auto& [address, pointer] = *std::prev(after);
    const double relative = request.tolerance.relative;
    swap.outputs.push_back({buffer.label, pointer.parameter, pointer.offset,
                            buffer.address - address, buffer.count, buffer.scalar,
                            relative < 0 ? default_relative(buffer.scalar) : relative,
                            std::max(request.tolerance.absolute, 0.0)});
  }
  return "";
}

std::string edit_for(const TimedCandidate& candidate, const CapturedLaunch& captured,
                     bool has_own_code) {
  const LaunchShape& now = captured.stored().shape;
  const LaunchShape& then = candidate.request.launch.shape;
  std::vector<std::string> changes;
  if (has_own_code) {
    std::string code = fmt::format("use {} from {}", candidate.binary->kernel.name,
                                   candidate.variant->options.file);
    for (const auto& [name, value] : candidate.configuration.key.defines)
      code += fmt::format(" -D{}={}", name, value);
    changes.push_back(code);
  }
  const auto note = [&](const char* what, const std::string& before, const std::string& after) {
    if (before != after)
      changes.push_back(fmt::format("change {} from {} to {}", what, before, after));
  };
  note("the block", format_shape(now.block), format_shape(then.block));
  note("the grid", format_shape(captured.grid()), format_shape(then.grid));
  note("the cluster", format_shape(now.cluster), format_shape(then.cluster));
  note("the dynamic shared bytes", std::to_string(now.shared_bytes),
       std::to_string(then.shared_bytes));
  return changes.empty() ? "change nothing" : join(changes, "; ");
}

LaunchShape as_the_driver_takes(const Launch& launch) {
  LaunchShape shape = launch.shape;
  if (!launch.grid_counts_clusters || shape.cluster == Shape{}) return shape;
  for (std::size_t i = 0; i < shape.grid.size(); ++i) shape.grid[i] /= shape.cluster[i];
  shape.cluster = {};
  return shape;
}

swap_format::Replacement replacement_for(const Standings& standings, const CapturedLaunch& captured,
                                         std::size_t row, const std::string& programs_code,
                                         const fs::path& path) {
  const TimedCandidate& candidate = standings.candidates[row];
  const Launch& launch = candidate.request.launch;
  const std::string cubin = read_file(launch.code, max_code_bytes);
  const bool has_own_code = ElfFile{cubin}.code_of(launch.symbol) != programs_code;
  const Summary& summary = standings.rows[row];
  swap_format::Replacement replacement{.label = label_of(standings, summary),
                                       .edit = edit_for(candidate, captured, has_own_code),
                                       .ns = sustained_ns_of(summary).value_or(summary.median_ns),
                                       .shape = as_the_driver_takes(launch),
                                       .cooperative = launch.cooperative};
  for (const auto& [programs, own] : captured.variables_shared_with(*candidate.binary)) {
    const bool is_writable = std::ranges::count(launch.writable, own) > 0;
    if (has_own_code || is_writable)
      replacement.variables.push_back(
          {programs->symbol, has_own_code ? own : programs->symbol, is_writable});
  }
  if (!has_own_code) return replacement;
  write_file(path, cubin);
  replacement.code_file = path.filename();
  replacement.code_checksum = capture_format::checksum_of(cubin);
  replacement.symbol = launch.symbol;
  return replacement;
}

// Why none of the rows can be swapped in, or nothing.
std::string add_replacements(const Standings& standings, const CapturedLaunch& captured,
                             const std::string& programs_code, const fs::path& folder,
                             swap_format::Swap& swap) {
  if (!captured.changed_variables().empty())
    return "the kernel writes a __device__ variable, so tune could verify nothing";
  std::vector<std::size_t> rows;
  std::optional<std::size_t> own_row;
  for (const std::size_t row : standings.verdicts.front().ranking.order) {
    const Summary& summary = standings.rows[row];
    const TimedCandidate& candidate = standings.candidates[row];
    if (!summary.measured()) continue;
    if (candidate.variant == standings.space.programs_own.get()) {
      swap.ns = sustained_ns_of(summary).value_or(summary.median_ns);
      if (summary.verified) own_row = row;
    } else if (summary.verified && !candidate.request.launch.is_entry) {
      rows.push_back(row);
    }
  }
  // Swapping a kernel for itself shows what the trial can resolve.
  if (rows.empty() && own_row && !standings.space.has_entry()) rows = {*own_row};
  if (rows.empty())
    return "tune verified no kernel against the capture, and a host function cannot be swapped in";
  if (std::string refusal = add_outputs(captured, standings.candidates[rows.front()].request, swap);
      !refusal.empty())
    return refusal;
  rows.resize(std::min(rows.size(), most_replacements));
  for (const std::size_t row : rows) {
    const fs::path path = folder / fmt::format("swap-{}.cubin", swap.replacements.size() + 1);
    swap.replacements.push_back(replacement_for(standings, captured, row, programs_code, path));
  }
  return "";
}

}  // namespace

void write_swap_file(const Standings& standings, const fs::path& folder) {
  if (!standings.space.captured) return;
  const CapturedLaunch& captured = *standings.space.captured;
  const capture_format::Capture& stored = captured.stored();
  const std::string code =
      ElfFile{read_file(captured.code(), max_code_bytes)}.code_of(stored.symbol);
  swap_format::Swap swap{.symbol = stored.symbol,
                         .capability = stored.capability,
                         .code_checksum = capture_format::checksum_of(code),
                         .shape = stored.shape};
  for (std::size_t i = 0; i < stored.parameters.size(); ++i)
    swap.parameters.push_back(
        {stored.parameters[i], may_hold_a_size(captured.kernel().parameters[i])});
  swap.refusal = add_replacements(standings, captured, code, folder, swap);
  write_file(folder / swap_format::swap_file, dump(swap));
}

}  // namespace launchbench::tune
