#include "swapping/orders.hpp"

#include <fmt/format.h>

#include <random>

#include "core/json.hpp"
#include "core/text.hpp"
#include "core/toolkit.hpp"
#include "os/errors.hpp"

namespace launchbench::swapping {
namespace {

constexpr std::size_t most_folders = 16;
constexpr std::size_t most_file_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_code_bytes = std::size_t{1} << 30U;
constexpr std::uint64_t farthest_output = std::uint64_t{1} << 40U;

swap_format::Swap parsed(const fs::path& path) {
  try {
    // Addresses and checksums are beyond the numbers that read_json allows.
    const Json json = Json::parse(read_file(path, most_file_bytes));
    const int version = json.at("format_version");
    if (version != swap_format::swap_version) {
      throw UsageError{fmt::format("{} has format version {}, and this program reads {}",
                                   path.string(), version, swap_format::swap_version)};
    }
    return json.get<swap_format::Swap>();
  } catch (const Json::exception& error) {
    throw UsageError{fmt::format("{} is damaged: {}", path.string(), shorten(error.what(), 160))};
  }
}

bool has_possible_outputs(const swap_format::Swap& swap) {
  return !swap.outputs.empty() && std::ranges::all_of(swap.outputs, [&](const auto& output) {
    const bool is_behind_a_pointer =
        output.parameter < swap.parameters.size() &&
        std::ranges::count(swap.parameters[output.parameter].pointer_offsets, output.offset) > 0;
    return is_behind_a_pointer && output.distance < farthest_output && output.count > 0 &&
           output.count < farthest_output && output.scalar <= kernels::Scalar::e5m2;
  });
}

swap_format::Swap swap_in(const fs::path& folder, std::size_t replacements) {
  const fs::path path = folder / swap_format::swap_file;
  if (!fs::exists(path)) {
    throw UsageError{
        fmt::format("{} has no {}; --from takes the --out of a finished tune --capture",
                    folder.string(), swap_format::swap_file)};
  }
  swap_format::Swap swap = parsed(path);
  if (swap.replacements.empty())
    throw UsageError{fmt::format("nothing of {} can be tried: {}", folder.string(), swap.refusal)};
  if (!has_possible_outputs(swap))
    throw UsageError{path.string() + " is damaged: an output is impossible"};
  swap.replacements.resize(std::min(swap.replacements.size(), replacements));
  for (swap_format::Replacement& each : swap.replacements) {
    if (each.code_file.empty()) continue;
    each.code_file = fs::absolute(folder / fs::path{each.code_file}.filename());
    if (capture_format::checksum_of(read_file(each.code_file, most_code_bytes)) !=
        each.code_checksum)
      throw UsageError{each.code_file + " is not the code that tune verified"};
  }
  return swap;
}

bool have_one_launch(const swap_format::Swap& one, const swap_format::Swap& other) {
  const auto bytes = &swap_format::Parameter::bytes;
  return one.symbol == other.symbol && one.shape == other.shape &&
         std::ranges::equal(one.parameters, other.parameters, {}, bytes, bytes);
}

// With several swaps, each winner also runs alone, which shows its share.
std::vector<swap_format::Side> sides_for(const std::vector<swap_format::Swap>& swaps) {
  const swap_format::Side unchanged(swaps.size(), swap_format::as_it_is);
  std::vector<swap_format::Side> sides{unchanged, swap_format::Side(swaps.size(), 0)};
  for (std::size_t swap = 0; swap < swaps.size(); ++swap) {
    const int first = swaps.size() > 1 ? 0 : 1;
    for (int index = first; index < std::ssize(swaps[swap].replacements); ++index)
      sides.emplace_back(unchanged)[swap] = index;
  }
  return sides;
}

}  // namespace

swap_format::SwapOrders orders_for(const Options& options) {
  if (options.from.size() > most_folders)
    throw UsageError{fmt::format("--from takes at most {} folders", most_folders)};
  swap_format::SwapOrders orders{
      .keeps = options.keeps,
      .seed = options.seed != 0 ? options.seed : std::random_device{}(),
      .cupti = {{12, toolkit_library("libcupti.so.12")}, {13, toolkit_library("libcupti.so.13")}}};
  for (const std::string& folder : options.from) {
    const swap_format::Swap swap = swap_in(folder, 1 + options.runners_up);
    if (std::ranges::any_of(orders.swaps,
                            [&](const auto& other) { return have_one_launch(swap, other); }))
      throw UsageError{folder +
                       " is for the same launch as an earlier --from; try them one by one"};
    orders.swaps.push_back(swap);
  }
  orders.sides = sides_for(orders.swaps);
  return orders;
}

}  // namespace launchbench::swapping
