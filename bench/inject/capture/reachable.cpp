#include "inject/capture/reachable.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <optional>

#include "inject/driver.hpp"

namespace launchbench::inject {
namespace {

// Tables of pointers are small. Searching all of a large buffer would take seconds.
constexpr std::size_t searched_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_searched_in_all = std::size_t{16} << 20U;
constexpr std::uint64_t lowest_address = std::uint64_t{1} << 32U;
constexpr std::uint64_t highest_address = std::uint64_t{1} << 48U;

// A pool may hold all of the program's data, and does not tell where a buffer ends. So each pointer
// gets this share of the limit. A kernel that goes further faults in the replay.
constexpr std::uint64_t pointers_sharing_the_limit = 8;

std::optional<capture_format::Memory> allocation_at(std::uint64_t address) {
  if (address < lowest_address || address >= highest_address) return std::nullopt;
  CUdeviceptr base = 0;
  std::size_t size = 0;
  if (LB_DRIVER(cuMemGetAddressRange, &base, &size, address) != CUDA_SUCCESS) return std::nullopt;
  capture_format::Memory memory{.address = base, .bytes = size};
  if (!memory.holds(address)) return std::nullopt;
  return memory;
}

// By cuMemMap, as PyTorch's expandable segments are. The driver then reports each piece as an
// allocation.
bool is_mapped_piece(std::uint64_t address) {
  CUmemGenericAllocationHandle handle = 0;
  if (LB_DRIVER(cuMemRetainAllocationHandle, &handle, std::bit_cast<void*>(address)) !=
      CUDA_SUCCESS)
    return false;
  LB_DRIVER(cuMemRelease, handle);
  return true;
}

// The piece that begins at `border`, if a buffer can run on into it.
std::optional<capture_format::Memory> piece_from(std::uint64_t border) {
  if (!is_mapped_piece(border - 1) || !is_mapped_piece(border)) return std::nullopt;
  std::array<char, 2> across{};
  if (LB_DRIVER(cuMemcpyDtoH, across.data(), border - 1, across.size()) != CUDA_SUCCESS)
    return std::nullopt;
  return allocation_at(border);
}

std::vector<std::uint64_t> words_in(const void* bytes, std::size_t size) {
  std::vector<std::uint64_t> words(size / sizeof(std::uint64_t));
  if (!words.empty()) std::memcpy(words.data(), bytes, words.size() * sizeof(std::uint64_t));
  return words;
}

unsigned attribute_of(std::uint64_t address, CUpointer_attribute which) {
  unsigned value = 0;
  LB_DRIVER(cuPointerGetAttribute, &value, which, address);
  return value;
}

bool is_on_the_host(std::uint64_t address) {
  return attribute_of(address, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_HOST;
}

// Empty for plain memory of the current device.
std::string objection_to(std::uint64_t address) {
  if (attribute_of(address, CU_POINTER_ATTRIBUTE_IS_MANAGED) != 0)
    return "managed memory; allocate that with cudaMalloc";
  if (is_on_the_host(address)) return "the host's memory; copy that to the device first";
  CUdevice device = 0;
  LB_DRIVER(cuCtxGetDevice, &device);
  if (static_cast<CUdevice>(attribute_of(address, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)) != device)
    return "another GPU's memory; run the program on one GPU";
  return "";
}

class Search {
 public:
  explicit Search(std::uint64_t reach_bytes) : reach_bytes_{reach_bytes} {}

  // `owner` names a parameter. Elsewhere, an address that cannot be captured may be stale data.
  void follow(std::uint64_t word, const std::string& owner = "") {
    if (word < lowest_address || word >= highest_address) return;
    const auto after = found_.upper_bound(word);
    const bool is_known = after != found_.begin() && std::prev(after)->second.holds(word);
    if (!is_known && !add_allocation_at(word, owner)) return;
    if (!is_known || !owner.empty()) add_pieces_after(word);
    // A caching allocator puts many buffers in one allocation, so the search starts where this
    // points.
    if (!is_known || !owner.empty()) search_from(word, std::prev(found_.upper_bound(word))->second);
  }

  void search_from(std::uint64_t address, const capture_format::Memory& memory) {
    const std::uint64_t start = std::max(memory.address, address - address % sizeof address);
    const std::uint64_t rest = memory.address + memory.bytes - start;
    waiting_.emplace_back(start, std::min<std::size_t>(rest, searched_bytes));
  }

  std::vector<capture_format::Memory> finish() {
    std::string bytes;
    for (std::size_t searched = 0; !waiting_.empty() && searched < most_searched_in_all;) {
      const auto [address, count] = waiting_.front();
      waiting_.pop_front();
      copy_from_device(bytes, address, count);
      for (const std::uint64_t word : words_in(bytes.data(), bytes.size())) follow(word);
      searched += count;
    }
    std::vector<capture_format::Memory> allocations;
    for (const auto& [address, memory] : found_) allocations.push_back(memory);
    return allocations;
  }

 private:
  bool add_allocation_at(std::uint64_t word, const std::string& owner) {
    const auto memory = allocation_at(word);
    if (!memory) return false;
    if (const std::string objection = objection_to(word); !objection.empty()) {
      if (owner.empty()) return false;
      throw std::runtime_error{owner + " points to " + objection};
    }
    if (found_.size() == capture_format::most_allocations)
      throw std::runtime_error{"it reaches more than " +
                               std::to_string(capture_format::most_allocations) +
                               " allocations; give it a smaller problem"};
    found_[memory->address] = *memory;
    return true;
  }

  // They become part of the allocation that holds `word`.
  void add_pieces_after(std::uint64_t word) {
    capture_format::Memory& memory = std::prev(found_.upper_bound(word))->second;
    while (memory.address + memory.bytes < word + reach_bytes_) {
      const std::uint64_t border = memory.address + memory.bytes;
      const auto piece = piece_from(border);
      if (!piece || !objection_to(border).empty()) return;
      const auto known = found_.extract(border);
      memory.bytes += known ? known.mapped().bytes : piece->address + piece->bytes - border;
    }
  }

  std::uint64_t reach_bytes_;
  std::map<std::uint64_t, capture_format::Memory> found_;
  std::deque<std::pair<std::uint64_t, std::size_t>> waiting_;
};

}  // namespace

void copy_from_device(std::string& bytes, std::uint64_t address, std::size_t count) {
  bytes.resize(count);
  if (LB_DRIVER(cuMemcpyDtoH, bytes.data(), address, count) != CUDA_SUCCESS)
    throw std::runtime_error{"its memory could not be read; another thread may have freed it"};
}

bool is_a_device_address(std::uint64_t word) {
  return allocation_at(word).has_value();
}

void add_allocations(capture_format::Capture& capture, const std::set<std::uint64_t>& textures,
                     std::uint64_t most_bytes) {
  Search search{most_bytes / pointers_sharing_the_limit};
  for (std::size_t i = 0; i < capture.parameters.size(); ++i) {
    const std::string owner = "argument " + std::to_string(i + 1);
    const capture_format::RawBytes& bytes = capture.parameters[i];
    for (const std::uint64_t word : words_in(bytes.data(), bytes.size())) {
      if (textures.contains(word))
        throw std::runtime_error{owner +
                                 " holds the handle of a texture or surface, which cannot be made "
                                 "again; pass a pointer instead, or use tune --entry"};
      // A struct's unused bytes hold what lay on the stack, such as the address of a pinned buffer.
      // If the kernel does use it, the replay faults.
      const bool is_in_a_struct = bytes.size() > sizeof word;
      if (is_in_a_struct && allocation_at(word) && is_on_the_host(word)) continue;
      search.follow(word, owner);
    }
  }
  for (const capture_format::Memory& variable : capture.variables)
    search.search_from(variable.address, variable);
  capture.allocations = search.finish();
  capture.has_part_of_a_pool = std::ranges::any_of(capture.allocations, [](const auto& memory) {
    return piece_from(memory.address + memory.bytes).has_value();
  });
}

}  // namespace launchbench::inject
